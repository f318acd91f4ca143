package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/internal/mcp/parts"
	"countersign/internal/mcp/protocol"
	"countersign/internal/problem"
	"countersign/internal/refusal"
	"countersign/internal/wire"
)

// call is what a tool works with: the service, and who asks.
type call struct {
	domains *Domains
	caller  auth.Caller
}

type tool struct {
	definition *sdk.Tool
	run        func(context.Context, call, json.RawMessage) (any, error)
}

// define makes a tool whose arguments are the fields of In.
//
// It does not use the SDK's typed AddTool, which passes arguments through a map:
// that would round a long's default and shuffle the keys of a schema.
func define[In any](name string, hints sdk.ToolAnnotations, run func(call, context.Context, In) (any, error), description string) tool {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: argumentSchemas()})
	if err != nil {
		panic(fmt.Sprintf("mcp: the arguments of %s: %v", name, err))
	}
	simplify(schema)
	hints.OpenWorldHint = new(false)
	return tool{
		definition: &sdk.Tool{Name: name, Description: description, InputSchema: schema, Annotations: &hints},
		run: func(ctx context.Context, c call, arguments json.RawMessage) (any, error) {
			var in In
			if err := decodeArguments(arguments, schema, &in); err != nil {
				return nil, err
			}
			reply, err := run(c, ctx, in)
			if sized, ok := any(in).(sizedArguments); ok && sized.asksForAll() {
				return askedFor{reply}, err
			}
			return reply, err
		},
	}
}

// simplify keeps to the part of JSON Schema that every model's API takes, and drops what decoding enforces anyway.
func simplify(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	schema.AdditionalProperties, schema.Minimum, schema.Maximum = nil, nil, nil
	simplify(schema.Items)
	for _, property := range schema.Properties {
		simplify(property)
	}
}

func decodeArguments(arguments json.RawMessage, schema *jsonschema.Schema, into any) error {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	if err := refusal.CheckText(arguments); err != nil {
		return err
	}
	if err := countEdits(arguments); err != nil {
		return err
	}
	err := decodeStrictly(arguments, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The decoder's path has the names of embedded structs in it too.
		key := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		return refusal.New(refusal.Malformed, "`%s` must be %s, and is a JSON %s.", cmp.Or(key, "arguments"), shapeOf(mismatch.Type), mismatch.Value)
	}
	if err != nil {
		key := strings.Trim(strings.TrimPrefix(err.Error(), "json: unknown field "), `"`)
		hint := ""
		if advice := wire.AdviceOnKey(into, key); advice != "" {
			hint = " " + advice
		} else if nearest := document.Nearest(key, keysOf(schema)); nearest != "" && nearest != key {
			hint = fmt.Sprintf(" Did you mean `%s`?", nearest)
		}
		return refusal.New(refusal.Malformed, "The key %.100q has no place where it stands.%s The arguments are %s.", key, hint, strings.Join(schema.PropertyOrder, ", "))
	}
	var given map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &given) // It has just been read as an object.
	for _, key := range schema.Required {
		if given[key] == nil {
			return refusal.New(refusal.Malformed, "The argument `%s` is missing. %s", key, schema.Properties[key].Description)
		}
	}
	return nil
}

// decodeStrictly refuses an unknown key, since dropping one would drop what the caller meant.
func decodeStrictly(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func keysOf(schema *jsonschema.Schema) (keys []string) {
	if schema == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(schema.Properties)) {
		keys = append(append(keys, key), keysOf(schema.Properties[key].Items)...)
	}
	return keys
}

func shapeOf(t reflect.Type) string {
	shapes := map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "an object", reflect.Map: "an object",
	}
	if shape, ok := shapes[t.Kind()]; ok {
		return shape
	}
	return "a whole number"
}

func (t tool) handler(domains *Domains) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (result *sdk.CallToolResult, err error) {
		// A tool runs outside the HTTP server's goroutine, where a panic would end the process.
		defer func() {
			if cause := recover(); cause != nil {
				result, err = protocol.Result(t.refuse(domains, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())), true)
			}
		}()
		admitted, authenticated := ctx.Value(requestKey{}).(*admittedRequest)
		if !authenticated {
			return protocol.Result(t.refuse(domains, errors.New("a call came without its request")), true)
		}
		c := call{domains: domains, caller: admitted.caller}
		reply, err := t.serve(c, admitted, request.Params.Arguments)
		if err != nil {
			reply = t.refuse(domains, err)
		}
		return c.result(admitted.ctx, reply)
	}
}

func (t tool) serve(c call, admitted *admittedRequest, arguments json.RawMessage) (any, error) {
	if admitted.calls.Add(1) > 1 {
		if err := c.domains.Identity.Throttle(c.caller); err != nil {
			return nil, err
		}
	}
	if cursor, found := partAskedFor(arguments); found && t.definition.Name != "more" {
		return c.more(admitted.ctx, moreArguments{Cursor: cursor})
	}
	return t.run(admitted.ctx, c, arguments)
}

// refuse turns an error into a reply, and logs it if it is the server's fault.
func (t tool) refuse(domains *Domains, err error) refusalReply {
	explained := problem.Explain(err)
	if explained.Cause != nil {
		domains.Log.Error("a tool failed", "tool", t.definition.Name, "error", explained.Cause)
	}
	return refusalOf(explained)
}

// result is the one way out for every reply. Of one that is too long and was not asked for whole, it sends the first part.
func (c call) result(ctx context.Context, reply any) (*sdk.CallToolResult, error) {
	asked, whole := reply.(askedFor)
	if whole {
		reply = asked.reply
	}
	failure, mayFail := reply.(interface{ failed() bool })
	spelled, err := protocol.Spell(reply)
	if err != nil {
		return nil, err
	}
	if len(spelled) > parts.Limit && !whole {
		spelled = c.firstPart(ctx, spelled)
	}
	return protocol.Result(json.RawMessage(spelled), mayFail && failure.failed())
}

// refusalReply is the reply to a call that did nothing.
type refusalReply struct {
	Refused    refusal.Reason `json:"refused"`
	Message    string         `json:"message"`
	Findings   []findingView  `json:"findings,omitempty"`
	Conflicts  []conflictView `json:"conflicts,omitempty"`
	RetryAfter float64        `json:"retry_after_seconds,omitempty"`
}

func (refusalReply) failed() bool { return true }

// inToolTerms rewords where the service points at a route that an agent here does not have.
var inToolTerms = strings.NewReplacer(
	"/api/v1/documents lists", "The tool search lists",
	"/api/v1/registers lists", "The tool search lists",
	"/api/v1/proposals lists", "The tool status, without an id, lists",
	"Propose a subscription with that `object` and `signal`.", "Propose a subscription: the edit subscribe, with the document object/NAME and that `signal`. It counts once people have signed it.",
	"Propose a subscription to that object.", "Propose a subscription: the edit subscribe, with the document object/NAME. It counts once people have signed it.",
	"Send it again with `resolve`", "Call amend, or propose for `revert` and `from`, with `resolve`",
	"which can start from this one.", "which can start from this one: call propose with `from`.",
	"Retry-After", "retry_after_seconds",
)

// tableJob matches where the service points at the route of a table's job.
var tableJob = regexp.MustCompile(`GET /api/v1/tables/(\w+) has the job`)

// tableHealth matches the route of a table's health.
var tableHealth = regexp.MustCompile(`GET /api/v1/tables/\w+/health`)

// forAgents rewords a message of the service.
func forAgents(message string) string {
	message = tableHealth.ReplaceAllString(message, "the tool advice")
	return tableJob.ReplaceAllString(inToolTerms.Replace(message), "The tool read, with object/$1 and show sql, has the job")
}

func refusalOf(r *refusal.Error) refusalReply {
	return refusalReply{Refused: r.Reason, Message: forAgents(r.Message), Findings: viewFindings(r.Findings), Conflicts: viewConflicts(r.Conflicts), RetryAfter: r.RetryAfter.Seconds()}
}

// invalid makes a refusal of an error that is about the caller's own input.
func invalid(err error) error {
	message := err.Error()
	return refusal.New(refusal.Invalid, "%s%s.", strings.ToUpper(message[:1]), strings.TrimSuffix(message[1:], "."))
}
