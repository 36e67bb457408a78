// Package dirdat reads and writes trails: the files that carry committed changes
// from an extract to its pumps and replicats.
//
// # Reading
//
// [Trail.Open] returns a [Reader], which is the API that other programs may rely
// on, together with package change. It hands out a transaction only when its
// commit is in the trail and synced, and skips abandoned ones, so its caller never
// rolls back and never gets ahead of the trail in a power cut. Any number of
// readers may follow a trail while it is written.
//
// # Writing
//
// An [Encoder] packs transactions into blocks, and a [Writer] puts blocks into
// files; a pump has a network between the two. A trail has one writer at a time.
// Its tail is that writer's true checkpoint: [Trail.OpenWriter] finds the last
// commit, abandons what follows, and returns the commit's resume token. These
// types serve Trailgate's own processes, and may change.
//
// # Bytes
//
//	file   | header | block | block | …              aa000000000, aa000000001, …
//	block  | 32 bytes: lengths, synced, CRCs | summary | payload, perhaps in S2 |
//
// A block either ends with a commit, or holds a piece of one open transaction.
// Each records how far its file was synced when it was written, which tells a
// torn tail from damage. docs/trail-format.md has every byte.
package dirdat
