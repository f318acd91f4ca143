package mcp

import (
	"context"
	"encoding/json"
	"strings"

	"countersign/internal/edit"
)

type adviceArguments struct {
	Register string `json:"register"`
}

type adviceReply struct {
	Current []string `json:"current_sort"`
	Advised []string `json:"advised_sort,omitempty"`
	Reason  string   `json:"reason"`
	// Propose is the arguments of that tool.
	Propose *proposeArguments `json:"propose,omitempty"`
	Next    string            `json:"next"`
}

func (c call) advice(ctx context.Context, in adviceArguments) (any, error) {
	advice, err := c.service.SortAdvice(ctx, c.caller, strings.TrimPrefix(in.Register, "register/"))
	if err != nil {
		return nil, err
	}
	reply := adviceReply{Current: advice.Current, Advised: advice.Advised, Reason: advice.Reason, Next: "Leave the order as it is."}
	request := advice.Proposal
	if request == nil {
		return reply, nil
	}
	sort := edit.Edit{Op: "set", Document: "register/" + advice.Register, Base: *request.Changes[0].Base, Path: "sort"}
	sort.Value, err = json.Marshal(advice.Advised)
	reply.Propose = &proposeArguments{Title: request.Title, Reasoning: request.Reasoning, Evidence: request.Evidence, Edits: []edit.Edit{sort}}
	reply.Next = "To take the advice, call propose with the arguments in `propose`."
	return reply, err
}
