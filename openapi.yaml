openapi: 3.0.3
info:
  title: Countersign
  version: "1"
  description: |
    A registry of data contracts in which agents propose and people decide.

    Send a token as `Authorization: Bearer TOKEN`. An error is an RFC 9457 problem document whose `detail` names the
    cause and the fix. A list is `{"items": [...], "next": cursor}`, and the last page has no `next`. A JSON body may
    be up to 16 MiB, and an unknown key in it is refused. Later releases may add keys to any reply.
  license:
    name: Apache-2.0
security:
  - token: []
paths:
  /healthz:
    get:
      operationId: checkHealth
      tags: [Server]
      summary: Whether the process runs
      security: []
      responses:
        "200": {description: It does., content: {text/plain: {schema: {type: string}}}}
  /readyz:
    get:
      operationId: checkReadiness
      tags: [Server]
      summary: Whether the database answers
      security: []
      responses:
        "200": {description: It does., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/openapi.yaml:
    get:
      operationId: getDescription
      tags: [Server]
      summary: This description
      security: []
      responses:
        "200": {description: The description., content: {application/yaml: {schema: {type: object}}}}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      bearerFormat: JWT
  parameters:
    Name:
      {name: name, in: path, required: true, schema: {type: string}}
    Cursor:
      {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
    Limit:
      name: limit
      in: query
      description: The size of a page. The default is 100, and more than 1000 counts as 1000.
      schema: {type: integer, minimum: 0}
  responses:
    Problem:
      description: The request was refused.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Problem:
      type: object
      required: [type, title, status, detail]
      properties:
        type: {type: string, description: "`urn:countersign:problem:` and a code, such as `forbidden`."}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: The cause and the fix.}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Finding:
      type: object
      required: [id, rule, severity, document, path, message, fix]
      properties:
        id: {type: string, description: The same from one plan to the next. A decision acknowledges a hazard by it.}
        rule: {type: string}
        severity: {type: string, enum: [error, hazard, note]}
        document: {type: string, description: "`kind/name`."}
        path: {type: string}
        message: {type: string}
        fix: {type: string}
        against: {type: string, description: The earlier version or the document that is broken.}
        fixed_schema: {description: "The proposed schema with the fix made, where the fix is mechanical."}
        witness:
          type: object
          description: A record that was encoded with one schema and decoded with the other.
          required: [writer, reader, encoded]
          properties:
            writer: {type: string}
            reader: {type: string}
            written: {nullable: true}
            encoded: {type: string, description: "The Avro binary form, in hexadecimal."}
            read: {nullable: true}
            error: {type: string}
