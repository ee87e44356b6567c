package server

import (
	"testing"

	"latlng/internal/hangup"
)

func TestConnectionsFitEveryLimitOnOpenFiles(t *testing.T) {
	for _, wanted := range []connections{{10_000, 4096, 576, 0}, {10_000, 4096, 576, 4096}, {10_000, 0, 576, 0}, {1, 1, 6, 1}, {50, 4096, 30_000, 0}} {
		for files := minOpenFiles - reservedFiles; files < 70_000; files += 1 + files/100 {
			got := fit(wanted, files)
			refusals := 0 // the ingest port's come out of the RESP port's share
			if got.ingest > 0 {
				refusals = hangup.Slots(got.ingest)
			}
			switch {
			case got.files() > files:
				t.Fatalf("%+v takes %d descriptors of %d", got, got.files(), files)
			case wanted.files() <= files && got != wanted:
				t.Fatalf("%+v fits in %d, yet became %+v", wanted, files, got)
			case got != wanted && got.files() < files-2:
				t.Fatalf("%+v takes only %d descriptors of %d", got, got.files(), files)
			case got.resp < min(wanted.resp, files/6-refusals) || got.http < min(wanted.http, files/8-min(wanted.ingest, files/16)) || got.outgoing < min(wanted.outgoing, files/4) || got.ingest < min(wanted.ingest, files/16):
				t.Fatalf("in %d descriptors, a kind of %+v lacks its share: %+v", files, wanted, got)
			}
		}
	}
}
