package service

import "countersign/internal/document"

// CheckValues refuses a JSON body that would take too much memory to decode. A front end calls it before it decodes.
func CheckValues(body []byte) error {
	if document.Crowded(body) {
		return Refuse(TooLarge, "The body is over the limit of %d JSON values. Send it in several requests.", document.MaxValues)
	}
	return nil
}
