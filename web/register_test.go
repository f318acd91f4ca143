package web_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"countersign/internal/landing/landingtest"
	"countersign/internal/server/servertest"
	"countersign/internal/store"
	"countersign/register"
)

// consumed stores what a consumer of goods receipts on another instance leaves behind: its lease, its offsets and a bad record.
func consumed(t *testing.T, s *servertest.Server) (*store.Store, store.TopicLease) {
	t.Helper()
	ctx := t.Context()
	db, err := store.Open(ctx, s.Config.DatabaseURL)
	landingtest.Check(t, err)
	t.Cleanup(db.Close)
	leases, err := db.ClaimLeases(ctx, register.Decisions, time.Hour, 1)
	landingtest.Check(t, err)
	const topic = "goods-receipt"
	landingtest.Check(t, db.Transact(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.CommitOffsets(ctx, leases[0].Register, map[int32]*store.Offset{
				0: {Topic: topic, Partition: 0, Next: 1004, End: 1010, Taken: 1000, Missed: 4},
				1: {Topic: topic, Partition: 1, Next: 201, End: 202, Taken: 200},
			}),
			tx.AddSetAside(ctx, leases[0].Register, []store.SetAside{
				{Topic: topic, Partition: 1, Offset: 57, Reason: "invalid-record", Field: "lot", At: time.Now()},
			}))
	}))
	return db, leases[0]
}

func TestARegisterShowsHowFarItHasReadItsTopic(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	owner := signedIn(t, s, "warehouse-owner")
	const page = "/ui/catalog/register/goods_receipts"
	owner.Get(page).Want(http.StatusOK).Without("From Kafka")

	db, lease := consumed(t, s)
	owner.Get(page).Want(http.StatusOK, "From Kafka goods-receipt, reading", "Taken1,200", "Left to read7", "Set aside1", "Lost before reading4",
		"partition 1, offset 57, field lot The value is not a record of its schema")

	const trouble = "The brokers cannot be reached."
	landingtest.Check(t, db.SetTrouble(t.Context(), lease, trouble))
	owner.Get(page).Want(http.StatusOK, "goods-receipt, waiting", trouble)

	_, err := db.RenewLeases(t.Context(), []string{lease.Holder}, 0)
	landingtest.Check(t, err)
	owner.Get(page).Want(http.StatusOK, "goods-receipt, off", "offset 57").Without(trouble)
}

func TestTheRegisterOfDecisionsHasAPageAndNothingToPropose(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	reader := signedIn(t, s, "quality-owner")
	const page = "/ui/catalog/register/decisions"
	if !strings.Contains(reader.Get("/ui/ledger").HTML, `href="`+page+`"`) {
		t.Error("the ledger does not lead to it")
	}
	reader.Post(page+"/flush", nil).Want(http.StatusOK, "Copied fromthe ledger", "signed_for", "Last written", "its order is fixed").
		Without("Propose a change", "Propose to delete", "The document", "Versions", "Owner", "Erase a person")
	reader.Post(page+"/scan", fields("column0", "proposal", "operator0", "=", "value0", "5", "show", "actor", "show", "type")).
		Want(http.StatusOK, "finance-agentproposal.opened")
}
