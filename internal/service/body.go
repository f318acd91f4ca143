package service

import (
	"unicode/utf8"

	"countersign/internal/document"
	"countersign/internal/jsontext"
)

// CheckValues refuses a JSON body that would take too much memory to decode. A front end calls it before it decodes.
func CheckValues(body []byte) error {
	if document.Crowded(body) {
		return Refuse(TooLarge, "The body is over the limit of %d JSON values. Send it in several requests.", document.MaxValues)
	}
	return nil
}

// CheckText refuses JSON with damaged text in it. encoding/json would read the damage as U+FFFD,
// so that different values became equal, and an erasure or a scan was about somebody else.
func CheckText(body []byte) error {
	if !utf8.Valid(body) {
		return Refuse(Malformed, "The body is not UTF-8. Encode it as UTF-8.")
	}
	if at := jsontext.HalfCharacter(body); at >= 0 {
		return Refuse(Invalid, "The body has damaged text at byte %d: %v. Write the whole character.", at+1, jsontext.ErrHalfCharacter)
	}
	return nil
}
