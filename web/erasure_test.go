package web_test

import (
	"net/http"
	"testing"

	"countersign/internal/server/servertest"
)

func TestAnErasureThatLeavesSomethingIsNotShownAsComplete(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	s.Apply(s.Changes(`
{kind: event, name: moved, module: warehouse, personal: [address, phone], erasure: [{of: member, subject: who, fields: [phone]}],
 schema: {type: record, name: M, fields: [{name: who, type: long}, {name: address, type: string}, {name: phone, type: string}]}}`)...)
	owner := signedIn(t, s, "warehouse-owner")
	const event = "/ui/catalog/event/moved"
	owner.Get(event).Want(http.StatusOK, "Erase a person")
	owner.Post(event+"/erasures", fields("of", "member", "subject", "ann", "sure", "yes")).Want(http.StatusUnprocessableEntity, "a whole number")
	owner.Post(event+"/erasures", fields("of", "member", "subject", "7", "sure", "yes")).
		Want(http.StatusOK, "No register knows such people", "holds phone", "Not reached", "has address")
	owner.Post("/ui/catalog/register/goods_receipts/erasures", fields("of", "employee", "subject", "Nobody", "sure", "yes")).
		Want(http.StatusOK, "No row named this employee").Without("Their fields have left")
}
