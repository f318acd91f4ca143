package ontology

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"countersign/internal/document"
)

// Sample is one event, with its data in plain JSON.
type Sample struct {
	// Line is where the sample starts in its file, or its place in a list, from 1.
	Line  int             `json:"-"`
	Event string          `json:"event"`
	Data  json.RawMessage `json:"data"`
	// Timestamp, Partition and Offset are those of its Kafka record, for an event that is dated by $timestamp
	// or identified by $offset. Without them, each sample is a new record, and later than the one before.
	Timestamp string `json:"timestamp,omitempty"`
	Partition int32  `json:"partition,omitempty"`
	Offset    *int64 `json:"offset,omitempty"`
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

const sampleShape = `write one {"event": "NAME", "data": {...}} on each line`

// ReadSamples reads a file of samples, one JSON object a line, however an editor has saved it.
// Objects that span lines, and one JSON array of them, mean the same.
func ReadSamples(saved []byte) ([]Sample, error) {
	text := document.PlainText(saved)
	r := &sampleReader{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.decoder.DisallowUnknownFields()
	inArray := bytes.HasPrefix(bytes.TrimSpace(text), []byte("["))
	if inArray {
		_, _ = r.decoder.Token() // the bracket that was just seen
	}
	var samples []Sample
	for r.decoder.More() {
		sample, err := r.next()
		if err != nil {
			return nil, atLine(r.line, err)
		}
		samples = append(samples, sample)
	}
	r.skipToValue()
	rest := string(bytes.TrimSpace(text[r.offset:]))
	if inArray && rest != "]" || !inArray && rest != "" {
		return nil, atLine(r.line, errors.New("the brackets do not match: "+sampleShape))
	}
	return samples, nil
}

type sampleReader struct {
	text         []byte
	decoder      *json.Decoder
	offset, line int
}

// skipToValue moves offset and line to the start of what the decoder reads next.
func (r *sampleReader) skipToValue() {
	rest := bytes.TrimLeft(r.text[r.decoder.InputOffset():], " \t\r\n,")
	start := len(r.text) - len(rest)
	r.line += bytes.Count(r.text[r.offset:start], []byte("\n"))
	r.offset = start
}

func (r *sampleReader) next() (Sample, error) {
	r.skipToValue()
	sample := Sample{Line: r.line}
	err := r.decoder.Decode(&sample)
	var wrongType *json.UnmarshalTypeError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return sample, errors.New("the file ends in the middle of a sample")
	case errors.As(err, &wrongType):
		return sample, fmt.Errorf("a JSON %s is out of place: %s", wrongType.Value, sampleShape)
	case err != nil:
		return sample, fmt.Errorf("%w: %s", err, sampleShape)
	case sample.Event == "" || sample.Data == nil:
		return sample, errors.New("the sample lacks `event` or `data`: " + sampleShape)
	case !utf8.Valid(sample.Data):
		return sample, errors.New("the text is not UTF-8: save the file as UTF-8")
	}
	return sample, nil
}
