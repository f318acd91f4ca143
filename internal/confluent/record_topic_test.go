package confluent_test

import (
	"net/http"
	"testing"
)

func TestASubjectOfTopicAndRecordGetsItsTopic(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create("lab-jobs-com.acme.Paused", `{"type":"record","name":"Paused","namespace":"com.acme","fields":[]}`)
	w.As(app).Get("/api/v1/documents/event/lab-jobs-com.acme.Paused").Want(http.StatusOK, `"topic":"lab-jobs"`)
}
