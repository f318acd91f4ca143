package api_test

import "testing"

func TestIntakeIsOffWithoutBrokersAndSetAsideRecordsAreTheModules(t *testing.T) {
	s := receiptsServer(t)
	s.As("sandbox-owner").Get(receiptsPath+"/intake").Want(200, `"topic":"goods-receipt","state":"off"`)
	s.As("sandbox-owner").Get(receiptsPath+"/set-aside").Want(200, `"items":[]`)
	for _, outsider := range []string{"finance-owner", "admin"} {
		s.As(outsider).Get(receiptsPath+"/set-aside/1").Want(403, "only those of warehouse")
		s.As(outsider).Post(receiptsPath+"/replay", `{"all":true}`).Want(403)
		s.As(outsider).Post(receiptsPath+"/discard", `{"all":true}`).Want(403)
	}
	s.As("finance-agent").Post(receiptsPath+"/discard", `{"all":true}`).Want(403, "An agent may not")
	owner := s.As("warehouse-owner")
	owner.Get(receiptsPath + "/set-aside/1").Want(404)
	owner.Post(receiptsPath+"/replay", `{"all":true}`).Want(200, `"taken":0`)
	for _, unclear := range []string{`{}`, `{"ids":[]}`, `{"ids":[1],"all":true}`} {
		owner.Post(receiptsPath+"/discard", unclear).Want(422, "either")
	}
}
