// Package records reads the forms in which a batch of events arrives, finds the
// approved version that each record was written with, and fills landing's batches.
package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/landing"
)

// Format is how a batch is written.
type Format int

// The formats.
const (
	// JSONLines is one record of plain JSON on each line.
	JSONLines Format = iota
	// Avro is a container file, or records one after another, each in Confluent's frame. The first byte tells which.
	Avro
	// AvroJSON is one record on each line, in the JSON encoding of Avro's specification.
	AvroJSON
)

// Version is an approved schema of the event.
type Version struct {
	Number, SchemaID int
	Parse            func() (*avro.Schema, error)
}

// Error is a fault in a batch. It names the record and the field, and is for the sender.
type Error string

func (e Error) Error() string { return string(e) }

func errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// locate says where a bad record lies. Any other error stays as it is.
func locate(place string, err error) error {
	fault, ok := errors.AsType[*avro.Error](err)
	if !ok {
		return err
	}
	if fault.Path != "" {
		place += ", field " + fault.Path
	}
	return Error(strings.TrimSpace(fmt.Sprintf("%s: %s. %s", place, strings.TrimSuffix(fault.Message, "."), fault.Fix)))
}

// Read adds every record of a body to each of the batches. The first version is the event's current one.
// The warnings are sentences for the sender about what had to be assumed.
func Read(format Format, body []byte, versions []Version, batches []*landing.Batch) (warnings []string, err error) {
	r := &reader{versions: versions, batches: batches, schemas: make([]*avro.Schema, len(versions))}
	switch {
	case format != Avro:
		err = r.lines(document.PlainText(body))
	case len(body) > 0 && body[0] == frameMagic:
		err = r.frames(body)
	default:
		err = r.container(body)
	}
	return r.warnings, err
}

type reader struct {
	versions []Version
	schemas  []*avro.Schema
	batches  []*landing.Batch
	// fitted is the older version that the last line to need one was read with.
	fitted   int
	encoded  []byte
	warnings []string
}

func (r *reader) schema(version int) (_ *avro.Schema, err error) {
	if r.schemas[version] == nil {
		r.schemas[version], err = r.versions[version].Parse()
	}
	return r.schemas[version], err
}

func (r *reader) add(writer *avro.Schema, data []byte) (rest []byte, err error) {
	for _, batch := range r.batches {
		if rest, err = batch.Add(writer, data); err != nil {
			break
		}
	}
	return rest, err
}

func (r *reader) lines(text []byte) error {
	if bytes.HasPrefix(text, []byte("Obj\x01")) {
		return errorf("The body is an Avro container file. Send it with Content-Type: application/avro.")
	}
	number, record := 0, 0
	for line := range bytes.Lines(text) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		record++
		if line[0] != '{' || line[len(line)-1] != '}' {
			return errorf("Record %d (line %d) is not one whole JSON object. Write each record on a line of its own, with no comma after it and no array around.", record, number)
		}
		writer, err := r.encode(line)
		if err == nil {
			_, err = r.add(writer, r.encoded)
		}
		if err != nil {
			return locate(fmt.Sprintf("Record %d (line %d)", record, number), err)
		}
	}
	return nil
}

// encode finds a version that a line fits. If there is none, the error is that of the current one.
func (r *reader) encode(line []byte) (*avro.Schema, error) {
	writer, refusal := r.encodeAs(0, line)
	if refusal == nil || len(r.versions) == 1 {
		return writer, refusal
	}
	if writer, err := r.encodeAs(max(r.fitted, 1), line); err == nil {
		return writer, nil
	}
	for r.fitted = 1; r.fitted < len(r.versions); r.fitted++ {
		if writer, err := r.encodeAs(r.fitted, line); err == nil {
			return writer, nil
		}
	}
	return nil, refusal
}

func (r *reader) encodeAs(version int, line []byte) (*avro.Schema, error) {
	writer, err := r.schema(version)
	if err == nil {
		r.encoded, err = avro.EncodeJSON(r.encoded[:0], writer, line)
	}
	return writer, err
}

// A frame is a zero byte and a schema ID, in four bytes.
const (
	frameMagic = 0
	frameBytes = 5
)

// Unframe takes the frame off the start of data, if there is one.
func Unframe(data []byte) (schemaID uint32, rest []byte, framed bool) {
	if len(data) < frameBytes || data[0] != frameMagic {
		return 0, nil, false
	}
	return binary.BigEndian.Uint32(data[1:]), data[frameBytes:], true
}

func (r *reader) frames(body []byte) error {
	for record := 1; len(body) > 0; record++ {
		id, datum, framed := Unframe(body)
		if !framed {
			return errorf("Record %d does not start with a zero byte and a schema ID. Put nothing between the records, and check that the one before it was written with the schema that its ID names.", record)
		}
		version := slices.IndexFunc(r.versions, func(v Version) bool { return v.SchemaID == int(id) })
		if version < 0 {
			return errorf("Record %d has the schema ID %d, which is no approved version of this event. Its current version has the ID %d.", record, id, r.versions[0].SchemaID)
		}
		writer, err := r.schema(version)
		if err == nil {
			body, err = r.add(writer, datum)
		}
		if err != nil {
			return locate(fmt.Sprintf("Record %d", record), err)
		}
	}
	return nil
}

func (r *reader) container(body []byte) error {
	file, err := avro.OpenContainer(body, landing.MaxBatchBytes)
	if err != nil {
		return locate("The body", err)
	}
	writer, err := r.approved(file.Schema)
	if err != nil {
		return err
	}
	for record := 1; ; record++ {
		datum, err := file.Next()
		if err == nil {
			_, err = r.add(writer, datum)
		}
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, avro.ErrTooLarge):
			return landing.ErrBatchSize
		default:
			return locate(fmt.Sprintf("Record %d", record), err)
		}
	}
}

// approved finds the version that a file's schema stands for. Libraries drop docs,
// defaults and even logical types from the schema that they write into a file.
func (r *reader) approved(written *avro.Schema) (*avro.Schema, error) {
	var nearest string
	for _, strict := range []bool{true, false} {
		for version := range r.versions {
			schema, err := r.schema(version)
			if err != nil {
				return nil, err
			}
			difference := (&comparison{strict: strict, seen: map[[2]*avro.Schema]bool{}}).differ("", written, schema)
			if difference == "" {
				return schema, nil
			}
			if version == 0 {
				nearest = difference
			}
		}
	}
	return nil, errorf("The file's schema is no approved version of this event: compared with version %d, %s. Write the file with an approved schema, or propose this one first.",
		r.versions[0].Number, nearest)
}
