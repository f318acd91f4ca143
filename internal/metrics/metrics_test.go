package metrics_test

import (
	"net/http"
	"regexp"
	"testing"

	"countersign/internal/server/servertest"
)

func TestMetricsShowWhatWaits(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	s.With("").Get("/metrics").Want(http.StatusUnauthorized)
	const receipt = `{"event_id": "1", "occurred_at": "2026-10-20T06:05:00Z", "supplier_id": "s", "item_id": "i",` +
		`"ordered_qty": 1, "received_qty": 1, "lot": "l", "confirmed_by": "c"}`
	s.As("warehouse-app").Send(http.MethodPost, "/api/v1/events/goods-receipt/records", "application/x-ndjson", []byte(receipt))
	body := s.As("ops-agent").Get("/metrics").Want(http.StatusOK,
		"countersign_catalog_revision 3\n", "countersign_database_up 1\n",
		`countersign_proposals{state="open"} 3`, `countersign_proposals{state="stale"} 0`,
		`countersign_register_staged_rows{register="goods_receipts"} 1`).Body
	for _, positive := range []string{`proposal_longest_wait_seconds{module="planning"}`, `register_lag_seconds{register="goods_receipts"}`} {
		if !regexp.MustCompile(regexp.QuoteMeta(positive) + ` [0.]*[1-9]`).Match(body) {
			t.Errorf("%s is not above zero:\n%s", positive, body)
		}
	}
}
