package declared

import (
	"regexp"

	"countersign/internal/avro"
	"countersign/internal/document"
)

const kindsOfPerson = `user|customer|employee|person|patient|member|buyer|driver|courier|player|passenger|recipient`

var (
	namesPersonal = regexp.MustCompile(`(^|_)((first|last|middle|full|given|family|sur|nick|maiden)_?name|(` + kindsOfPerson + `)(_?(id|name|number))?|` +
		`e_?mail|(tele)?phone(_?(number|no))?|mobile(_?(number|no))?|address(_?line)?|street|birth_?(date|day)|date_of_birth|dob|gender|` +
		`ssn|iban|passport(_number)?|national_id|tax_id|card_?number|cvv|ip|(created|updated|confirmed|approved|signed|requested)_by)_?[0-9]?$`)
	// namesPerson also takes customers.Value, which is Debezium's name for a row of customers.
	namesPerson = regexp.MustCompile(`(^|_)(` + kindsOfPerson + `)s?(_value)?$`)
)

// looksPersonal goes by names alone. A bare `name` counts in a record that is a person's.
func (v value) looksPersonal() bool {
	if v.schema.Kind == avro.Boolean {
		return false
	}
	if v.name != "name" {
		return namesPersonal.MatchString(v.name)
	}
	return namesPerson.MatchString(document.SnakeCase(v.record.Name)) || len(v.holders) > 0 && namesPerson.MatchString(v.holders[len(v.holders)-1])
}
