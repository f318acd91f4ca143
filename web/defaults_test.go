package web_test

import (
	"testing"

	"countersign/internal/server/servertest"
)

func TestPagesShowADefaultAsItIsRead(t *testing.T) {
	t.Parallel()
	const last = `{"name":"confirmed_by","type":"string"}`
	s := servertest.Demo(t)
	p := s.Apply(s.Edit("event/goods-receipt", last, last+`,{"name":"fee","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2},"default":"09"}`))
	owner := signedIn(t, s, "warehouse-owner")
	owner.Get(pathOf(p.ID)).Want(200, "Where it is missing, it reads as 123.45.")
	owner.Get("/ui/catalog/event/goods-receipt").Want(200, "= 123.45")
}
