package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"runtime"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

// containerWith makes a file of the type bytes from blocks that are compressed already, each of one datum.
func containerWith(codec Codec, blocks ...[]byte) []byte {
	e := encoder{out: must(WriteContainer(bytesType, codec, nil))}
	sync := bytes.Clone(e.out[len(e.out)-syncBytes:])
	for _, block := range blocks {
		e.count(1)
		e.text(string(block))
		e.raw(sync)
	}
	return e.out
}

func xzOf(t *testing.T, config xz.WriterConfig, datum []byte) []byte {
	t.Helper()
	var stored bytes.Buffer
	w := must(config.NewWriter(&stored))
	if must(w.Write(datum)); w.Close() != nil {
		t.Fatal("the xz stream was not closed")
	}
	return stored.Bytes()
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// These are Python's bz2.compress of the datum "abc", and of 40 MiB of zeros.
var (
	bzip2Short = must(hex.DecodeString("425a6839314159265359d4037fd40000004100010038002000219a68334d133c5dc914e14243500dff50"))
	bzip2Bomb  = must(hex.DecodeString("425a683931415926535957c6d77f0141414080c00000010008200030cc0529a6409026c502409e2ee48a70a120af8daefe"))
)

func TestBzip2AndXZAreRead(t *testing.T) {
	long := must(Encode(bytesType, []byte(strings.Repeat("a long value ", 20_000))))
	for name, c := range map[string]struct{ file, want []byte }{
		"bzip2":          {containerWith(Bzip2, bzip2Short), []byte("\x06abc")},
		"xz":             {containerWith(XZ, xzOf(t, xz.WriterConfig{}, long)), long},
		"xz with blocks": {containerWith(XZ, xzOf(t, xz.WriterConfig{BlockSize: 30_001, CheckSum: xz.SHA256}, long)), long},
		"xz unchecked":   {containerWith(XZ, xzOf(t, xz.WriterConfig{NoCheckSum: true}, []byte("\x06abc"))), []byte("\x06abc")},
	} {
		if got, err := readContainer(c.file, len(c.want)); err != nil || len(got) != 1 || !bytes.Equal(got[0], c.want) {
			t.Errorf("%s: %d records, %v", name, len(got), err)
		}
		if _, err := readContainer(c.file, len(c.want)-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, past the limit: %v", name, err)
		}
	}
}

func TestDamagedBzip2AndXZAreNeverMisread(t *testing.T) {
	for codec, block := range map[Codec][]byte{Bzip2: bzip2Short, XZ: xzOf(t, xz.WriterConfig{}, []byte("\x06abc"))} {
		for i := range block {
			if _, err := readContainer(containerWith(codec, block[:i]), 100); err == nil {
				t.Errorf("%s: %d of %d bytes were accepted", codec, i, len(block))
			}
			flipped := bytes.Clone(block)
			flipped[i] ^= 0x10
			if got, err := readContainer(containerWith(codec, flipped), 100); err == nil && string(got[0]) != "\x06abc" {
				t.Errorf("%s: damage at byte %d reads as %q", codec, i, got)
			}
		}
	}
}

func TestCompressedBlockCannotTakeMuchMemory(t *testing.T) {
	// The header of the first block asks for a dictionary of 4 GiB.
	greedy := xzOf(t, xz.WriterConfig{}, []byte("\x06abc"))
	header := greedy[xz.HeaderLen:][:12]
	header[4] = 40
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
	var err error
	if size := allocated(func() { _, err = readContainer(containerWith(XZ, greedy), 1<<20) }); err != nil || size > 1<<20 {
		t.Errorf("xz took %d bytes: %v", size, err)
	}
	if size := allocated(func() { _, err = readContainer(containerWith(Bzip2, bzip2Bomb), 1<<20) }); !errors.Is(err, ErrTooLarge) || size > 16<<20 {
		t.Errorf("bzip2 took %d bytes: %v", size, err)
	}
	blocks := make([][]byte, 5000)
	for i := range blocks {
		blocks[i] = greedy
	}
	if _, err := readContainer(containerWith(XZ, blocks...), 1<<20); err == nil || !strings.Contains(err.Error(), "hardly anything") {
		t.Errorf("a flood of tiny blocks: %v", err)
	}
}
