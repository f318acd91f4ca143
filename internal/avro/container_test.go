package avro

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"
)

var allCodecs = []Codec{NoCodec, Deflate, Snappy, Zstandard}

func readContainer(file []byte, limit int) ([][]byte, error) {
	c, err := OpenContainer(file, limit)
	if err != nil {
		return nil, err
	}
	var data [][]byte
	for {
		datum, err := c.Next()
		if errors.Is(err, io.EOF) {
			return data, nil
		}
		if err != nil {
			return nil, err
		}
		data = append(data, datum)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestContainersAgreeWithAnotherLibrary(t *testing.T) {
	s := holder(t, `"string"`)
	var values []map[string]any
	var data [][]byte
	for i := range 3000 {
		values = append(values, map[string]any{"v": fmt.Sprintf("%0200d", i)})
		data = append(data, must(Encode(s, values[i])))
	}
	for _, codec := range allCodecs {
		var theirs bytes.Buffer
		encoder := must(ocf.NewEncoder(s.Text(), &theirs, ocf.WithCodec(ocf.CodecName(codec))))
		for _, v := range values {
			if err := encoder.Encode(v); err != nil {
				t.Fatal(err)
			}
		}
		if err := encoder.Close(); err != nil {
			t.Fatal(err)
		}
		if got, err := readContainer(theirs.Bytes(), 1<<20); err != nil || !reflect.DeepEqual(got, data) {
			t.Errorf("%s: read %d of their records: %v", codec, len(got), err)
		}

		decoder := must(ocf.NewDecoder(bytes.NewReader(must(WriteContainer(s, codec, data)))))
		var got []map[string]any
		for decoder.HasNext() {
			var v map[string]any
			if err := decoder.Decode(&v); err != nil {
				t.Fatal(err)
			}
			got = append(got, v)
		}
		if !reflect.DeepEqual(got, values) {
			t.Errorf("%s: they read %d of our records: %v", codec, len(got), decoder.Error())
		}
	}
}

func TestContainerStopsInflatingAtTheLimit(t *testing.T) {
	zeros := must(Encode(bytesType, make([]byte, 1<<20)))
	for _, codec := range allCodecs {
		file := must(WriteContainer(bytesType, codec, [][]byte{zeros, zeros}))
		if _, err := readContainer(file, 2*len(zeros)); err != nil {
			t.Errorf("%s, at the limit: %v", codec, err)
		}
		if _, err := readContainer(file, 2*len(zeros)-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, past the limit: %v", codec, err)
		}
	}
}

func TestTruncatedContainerIsNeverTakenForWhole(t *testing.T) {
	for _, codec := range allCodecs {
		header := must(WriteContainer(longType, codec, nil))
		file := must(WriteContainer(longType, codec, [][]byte{{2}, {4}}))
		for length := range len(file) {
			if _, err := readContainer(file[:length], 100); err == nil && length != len(header) {
				t.Errorf("%s: %d of %d bytes were accepted", codec, length, len(file))
			}
		}
	}
}

func TestContainerOfEndlessNullsIsRefused(t *testing.T) {
	header := must(WriteContainer(nullType, NoCodec, nil))
	e := encoder{out: header}
	e.long(1 << 60)
	e.long(0)
	e.raw(header[len(header)-syncBytes:])
	if _, err := readContainer(e.out, 100); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
