package secret

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/zlib"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// A format is known by its first bytes, whatever the file is called.

const (
	headSize  = 512
	zipMagic  = "PK\x03\x04"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxWindow bounds the memory of a decoder. It is that of zstd --long, and twice that of xz -9.
	maxWindow = 128 << 20
)

func starts(head []byte, magics ...string) bool {
	return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

func isTar(head []byte) bool { return len(head) == headSize && starts(head[257:], "ustar") }

// isZip also takes one that starts with a line for the shell, as Python's zipapp writes it.
func isZip(head []byte) bool {
	if starts(head, "#!") {
		_, head, _ = bytes.Cut(head, []byte("\n"))
	}
	return starts(head, zipMagic)
}

// decompress gives nil for a stream that is not compressed.
func decompress(packed *bufio.Reader, head []byte) io.ReadCloser {
	switch {
	case starts(head, "\x1f\x8b\x08"):
		return opened(gzip.NewReader(packed))
	case starts(head, "\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda"):
		return opened(zlib.NewReader(packed))
	case starts(head, "BZh"):
		return io.NopCloser(bzip2.NewReader(packed))
	case starts(head, "\xfd7zXZ\x00"):
		return opened(xz.NewReader(packed))
	case starts(head, "\x5d\x00\x00"):
		return openLZMA(packed)
	case starts(head, zstdMagic, "\x50\x2a\x4d\x18"): // pzstd starts with a frame to skip
		return openZstd(packed)
	case starts(head, "\xcc\xac", "cCrS") && bytes.Contains(head, []byte(zstdMagic)):
		// An entry of ccache has a header of its own.
		_, _ = packed.Discard(bytes.Index(head, []byte(zstdMagic)))
		return openZstd(packed)
	}
	return nil
}

func opened[R io.Reader](plain R, err error) io.ReadCloser {
	if err != nil {
		return nil
	}
	return io.NopCloser(plain)
}

func openZstd(packed io.Reader) io.ReadCloser {
	plain, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil
	}
	return plain.IOReadCloser()
}

func openLZMA(packed io.Reader) io.ReadCloser {
	return opened(lzma.ReaderConfig{DictCap: maxWindow}.NewReader(packed))
}

// addZipMethods adds those that Python's zipfile writes beside deflate.
func addZipMethods(archive *zip.Reader) {
	const bzip2Method, lzmaMethod, zstdMethod = 12, 14, 93
	for method, open := range map[uint16]zip.Decompressor{
		bzip2Method: func(packed io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(packed)) },
		lzmaMethod:  openZippedLZMA,
		zstdMethod:  openZstd,
	} {
		archive.RegisterDecompressor(method, func(packed io.Reader) io.ReadCloser {
			if plain := open(packed); plain != nil {
				return plain
			}
			return io.NopCloser(bytes.NewReader(nil))
		})
	}
}

// openZippedLZMA turns zip's header, a version and then the settings, into that of a file of unknown size.
func openZippedLZMA(packed io.Reader) io.ReadCloser {
	var header [9]byte
	if _, err := io.ReadFull(packed, header[:]); err != nil {
		return nil
	}
	own := append(header[4:], bytes.Repeat([]byte{0xff}, 8)...)
	return openLZMA(bufio.NewReader(io.MultiReader(bytes.NewReader(own), packed)))
}
