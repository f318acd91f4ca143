package service

import "context"

// ProposalConfig holds the settings of the proposals.
type ProposalConfig struct{}

type proposalState struct{}

func (s *Service) openProposals(context.Context) error { return nil }
