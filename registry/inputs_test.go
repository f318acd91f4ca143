package registry

import (
	"reflect"
	"testing"
)

func TestEveryIndexOfTheCatalogIsTraced(t *testing.T) {
	t.Parallel()
	catalog := reflect.ValueOf(*new(Catalog).traced(keySet{}, keySet{}))
	names := map[string]bool{}
	for i := range catalog.NumField() {
		name := catalog.Type().Field(i).Name
		if name == "revision" || name == "lastSchemaID" {
			continue
		}
		if catalog.Field(i).Kind() != reflect.Struct {
			t.Fatalf("%s is no index, so a plan that reads it would not be made again when it moves", name)
		}
		index := catalog.Field(i).FieldByName("index").String()
		if index == "" || names[index] {
			t.Errorf("the index %s has no name of its own in Catalog.traced", name)
		}
		names[index] = true
	}
}
