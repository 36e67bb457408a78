// Package files is the target that writes changes to files, each exactly once, in any format and on any store.
//
// A file goes through these steps, and each is in the checkpoint before the next begins:
//
//	open       rows are appended to <id>.rows; the checkpoint has its synced length, with the place in the trail
//	sealed     it takes no more rows, and has its final name
//	converted  <id>.out holds the finished file, whose bytes will never change
//	published  the store has it; the checkpoint forgets it, and then both staged files are removed
//
// So recovery cuts each open file to its length and reads the trail on from the same checkpoint, and a sealed file
// is published again, under the same name and with the same bytes, until the checkpoint says that it was.
//
// The replicat's goroutine stages and seals. A second one converts and publishes, in the order of sealing. They
// share only the ledger, which is the checkpoint.
package files
