package service

import (
	"context"

	"countersign/internal/ledger"
	"countersign/internal/notify"
	"countersign/internal/store"
)

func (s *Service) queueMail(context.Context, store.Queries, *snapshot, store.LedgerFilter) error {
	return nil
}

func (s *Service) sendMail(context.Context, *snapshot, store.Delivery) error { return errOutOfDate }

func (s *Service) announcedProposal(context.Context, *snapshot, ledger.Entry) (*notify.Proposal, error) {
	return nil, nil
}

func (n *snapshot) notificationModules(items []string) ([]string, error) { return interestWords(items) }
