package mapping

import (
	"errors"
	"slices"

	"trailgate/dirdat/change"
	"trailgate/params"
)

// A trimming says which columns a statement leaves out of images, though the source logged them.
type trimming struct {
	keepsAllBefore params.Choice
	// beforeUpdate and beforeDelete are nil where all is kept.
	beforeUpdate, beforeDelete *columnSet
	// afterUpdate is set by COMPRESSUPDATES.
	afterUpdate *columnSet
}

// A columnSet is the columns that an image keeps.
type columnSet struct {
	always []bool
	// changed keeps those that an update changes too.
	changed bool
}

func (t *trimming) trims() bool {
	return t.beforeUpdate != nil || t.beforeDelete != nil || t.afterUpdate != nil
}

func (s *statement) compileTrimming(target *change.Table) error {
	if len(target.Columns) == 0 {
		return nil
	}
	rule, keyOnly := s.rule, &params.BeforeColumns{}
	onUpdate, onDelete := rule.BeforeUpdate, rule.BeforeDelete
	if onUpdate == nil && s.keepsAllBefore == params.No && !rule.UpdateBefores {
		onUpdate = keyOnly
	}
	if onDelete == nil && (s.keepsAllBefore == params.No && rule.CompressDeletes != params.No ||
		s.keepsAllBefore != params.Yes && rule.CompressDeletes == params.Yes) {
		onDelete = keyOnly
	}
	var faults [3]error
	s.beforeUpdate, faults[0] = newColumnSet(target, onUpdate)
	s.beforeDelete, faults[1] = newColumnSet(target, onDelete)
	if rule.CompressUpdates == params.Yes {
		s.afterUpdate, faults[2] = newColumnSet(target, &params.BeforeColumns{Changed: true})
	}
	// A computed column, such as the time of the commit, can be the same in both images and still be new to the target.
	for i := 0; s.afterUpdate != nil && i < len(s.outputs); i++ {
		s.afterUpdate.always[i] = s.afterUpdate.always[i] || s.outputs[i].program != nil
	}
	return errors.Join(faults[:]...)
}

// newColumnSet returns nil if all is kept, as it is without a key, since every column then identifies the row.
func newColumnSet(target *change.Table, wanted *params.BeforeColumns) (set *columnSet, err error) {
	if wanted != nil {
		var chosen []int
		chosen, err = chosenColumns(target, &wanted.ColumnChoice)
		set = &columnSet{always: make([]bool, len(target.Columns)), changed: wanted.Changed}
		for _, i := range slices.Concat(chosen, target.Key) {
			set.always[i] = true
		}
		if len(target.Key) == 0 || !slices.Contains(set.always, false) {
			set = nil
		}
	}
	return set, err
}

// keeps reports whether column i stays in its image. A nil set keeps all.
func (c *columnSet) keeps(i int, before, after []change.Value) bool {
	return c == nil || c.always[i] || c.changed && !before[i].Equal(after[i])
}
