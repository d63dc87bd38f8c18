package secret

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// Matcher finds many texts at once, at a cost that hardly grows with their number. It is safe for concurrent use.
//
// It looks at one short sample of the data in every few bytes. Each text is indexed by so many
// neighbouring samples that one of them must be met, and a filter turns nearly all others away.
type Matcher struct {
	texts   [][]byte
	longest int
	// short are the texts that have no room for the samples.
	short []int

	stride int
	// keep has the bits of a sample among those of eight bytes.
	keep    uint64
	filter  *[1 << filterBits]bool
	samples map[uint64][]place
}

// filterBits makes the filter 256 KiB, which stays in the processor's cache.
const filterBits = 18

// place is where a sample lies in a text.
type place struct{ text, offset int32 }

// NewMatcher takes texts that are not empty.
func NewMatcher(texts []string) *Matcher {
	m := &Matcher{samples: map[uint64][]place{}, filter: new([1 << filterBits]bool)}
	window := 24
	for i, text := range texts {
		m.texts, m.longest = append(m.texts, []byte(text)), max(m.longest, len(text))
		if len(text) < minDistinct {
			m.short = append(m.short, i)
		} else {
			window = min(window, len(text))
		}
	}
	size := min(8, window-3)
	m.stride, m.keep = window-size+1, ^uint64(0)>>(64-8*size)

	for i, text := range texts {
		if len(text) < minDistinct {
			continue
		}
		start := mostVaried(text, window)
		for offset := start; offset < start+m.stride; offset++ {
			sample := load(m.texts[i][offset:]) & m.keep
			m.filter[hash(sample)] = true
			m.samples[sample] = append(m.samples[sample], place{int32(i), int32(offset)})
		}
	}
	return m
}

// mostVaried picks the stretch of a text that is least likely to be padding, or a prefix that many share.
func mostVaried(text string, size int) (best int) {
	most := 0
	for start := len(text) - size; start >= 0 && most < size; start-- {
		if n := variety(text[start : start+size]); n > most {
			best, most = start, n
		}
	}
	return best
}

func hash(sample uint64) uint64 { return sample * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

func load(data []byte) uint64 {
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

// Longest is the length of the longest text.
func (m *Matcher) Longest() int { return m.longest }

// All yields the start of each match with the index of its text, in no order. Matches may overlap.
func (m *Matcher) All(data []byte) iter.Seq2[int, int] {
	return func(yield func(start, text int) bool) {
		for _, i := range m.short {
			for start := 0; ; start++ {
				skip := bytes.Index(data[start:], m.texts[i])
				if skip < 0 {
					break
				}
				if start += skip; !yield(start, i) {
					return
				}
			}
		}
		for at := m.next(data, 0); at < len(data); at = m.next(data, at+m.stride) {
			for _, p := range m.samples[load(data[at:])&m.keep] {
				start := at - int(p.offset)
				if start >= 0 && bytes.HasPrefix(data[start:], m.texts[p.text]) && !yield(start, int(p.text)) {
					return
				}
			}
		}
	}
}

// next skips the samples that the filter turns away. A scan spends its time here.
// Inlined, its loop would lose its registers to the caller's.
//
//go:noinline
func (m *Matcher) next(data []byte, at int) int {
	filter, keep, stride := m.filter, m.keep, m.stride
	for at+8 <= len(data) && !filter[hash(binary.LittleEndian.Uint64(data[at:at+8])&keep)] {
		at += stride
	}
	return at
}
