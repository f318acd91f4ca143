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
  /api/v1/json-schemas/{name}:
    get:
      operationId: getJSONSchema
      tags: [Documents]
      summary: The JSON Schema of a kind of document, or of any with the name `document`
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200": {description: A JSON Schema (draft 7)., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/ledger:
    get:
      operationId: listLedger
      tags: [Ledger]
      summary: The entries of the ledger
      parameters:
        - {name: document, in: query, description: "`kind/name`, or a name of any kind.", schema: {type: string}}
        - {name: module, in: query, schema: {type: string}}
        - {name: principal, in: query, description: Who acted., schema: {type: string}}
        - {name: proposal, in: query, schema: {type: integer, minimum: 0}}
        - name: type
          in: query
          description: Types such as `proposal.applied`, or nouns such as `proposal`, with commas between them.
          schema: {type: string}
        - {name: since, in: query, description: "A date or a time, included. Without a zone it is UTC.", schema: {type: string}}
        - {name: until, in: query, description: "A time, left out, or a date, whose whole day is included.", schema: {type: string}}
        - {name: after, in: query, description: Only entries with a greater `seq`., schema: {type: integer, minimum: 0}}
        - {name: order, in: query, schema: {type: string, enum: [oldest, newest], default: oldest}}
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of entries.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/LedgerEntry"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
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
    LedgerEntry:
      type: object
      required: [seq, time, type, actor]
      properties:
        seq: {type: integer, description: "Counts from 1, without gaps."}
        time: {type: string, format: date-time}
        type: {type: string, description: "`noun.verb`, such as `proposal.opened`."}
        actor: {type: string}
        proposal: {type: integer}
        modules: {type: array, items: {type: string}}
        documents: {type: array, items: {type: string}}
        data: {description: "The facts of the act, which depend on its type."}
        texts:
          type: object
          description: What was written freely, by field. A redacted text reads `[redacted]`.
          additionalProperties: {type: string}
