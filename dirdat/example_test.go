package dirdat_test

import (
	"errors"
	"fmt"
	"log"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
)

func ExampleReader() {
	// To go on where an earlier run ended, pass its Bookmark instead of the zero one.
	reader := dirdat.Trail{Path: "testdata/version1/aa"}.Open(dirdat.Bookmark{})
	for {
		record, err := reader.Next()
		if errors.Is(err, dirdat.ErrCaughtUp) {
			break // or reader.Wait, to follow the trail
		}
		if err != nil {
			log.Fatal(err)
		}
		if record.Op != change.Insert {
			continue
		}
		values := make([]change.Value, len(record.Table.Columns))
		if err := record.After.Split(values); err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.Table.Name, "gained the key", values[record.Table.Key[0]])
	}
	if err := reader.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// pdb.sales.kinds gained the key -1
	// sales.orders gained the key 6
}
