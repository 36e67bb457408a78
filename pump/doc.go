// Package pump copies a trail to another home. The sender is a group that reads the
// trail; the collector runs in the other home's manager, and writes it.
//
// The remote trail's tail is the only checkpoint that counts. Each commit in it
// carries the sender's place in its own trail, which the collector tells the sender
// at every connection. So whichever side dies, nothing is lost and nothing repeats.
//
// # Protocol
//
// Each side opens with the same ten bytes, and then sends frames:
//
//	greeting  | "TRAILGATE" | version, 1 byte |
//	frame     | kind | flags | size, 4 bytes | CRC32C of the body, 4 bytes | body |
//
//	sender                                  collector
//	hello (JSON)                     →
//	                                 ←      status (JSON): where to resume
//	definition, block, sync, rollover →
//	                                 ←      status, after each sync and each second
//
// The sender never waits for a status before it sends more. A status that holds a
// failure is the collector's last frame. With flag 1 the body is in zstd.
package pump
