package tenancy

import (
	"cmp"
	"math/big"
	"slices"
)

// Share is one namespace's part of one resource, in the smallest unit that is handed out.
type Share struct {
	// Hard is the limit last written, and Acknowledged the one that admission goes by.
	Hard, Acknowledged int64
	Used               int64
	// Wanted is the total that the namespace has asked for.
	Wanted int64
	// Idle is set where the namespace can start nothing, and so needs no headroom.
	Idle bool
}

// committed is the most that the namespace can come to use, whichever limit admission sees.
func (s Share) committed() int64 { return max(s.Hard, s.Acknowledged, s.Used) }

// Rebalance returns the next limit for each share.
//
// A share is lowered at once, but raised only from what no namespace is committed to. So what a donor gives up moves
// on a later call, after Kubernetes has acknowledged the lower limit and the donor's use has been read again. Writing
// any of the results, in any order, keeps the total use within the limit.
func Rebalance(limit int64, shares []Share) []int64 {
	spare := limit
	for _, share := range shares {
		spare = max(spare-share.committed(), -1)
	}
	next := targets(limit, shares)
	shrink := spare < 0
	for i, share := range shares {
		shrink = shrink || share.tight(next[i])
	}
	for i, share := range shares {
		if next[i] > share.committed() {
			raise := min(next[i]-share.committed(), max(spare, 0))
			next[i], spare = share.committed()+raise, spare-raise
		} else if !shrink {
			next[i] = max(next[i], share.Hard)
		}
	}
	return next
}

// tight reports whether a share is far enough below its target to take from others. Moving shares for less would
// rewrite every quota for every pod.
func (s Share) tight(target int64) bool {
	return s.Hard < min(s.Wanted, target) || s.Hard-s.Used < (target-s.Used+1)/2
}

// targets gives each namespace what it uses, then what it asked for, smallest need first. Of the rest, a quarter is
// spread evenly, so that an idle namespace can start, and the remainder follows use.
func targets(limit int64, shares []Share) []int64 {
	next := make([]int64, len(shares))
	free := limit
	var active []int
	for i, share := range shares {
		next[i] = min(share.Used, free)
		free -= next[i]
		if !share.Idle {
			active = append(active, i)
		}
	}
	if len(active) == 0 {
		return next
	}

	need := func(i int) int64 { return max(shares[i].Wanted-next[i], 0) }
	slices.SortStableFunc(active, func(a, b int) int { return cmp.Compare(need(a), need(b)) })
	var busy int64
	for _, i := range active {
		given := min(need(i), free)
		next[i], free = next[i]+given, free-given
		busy += next[i]
	}

	count := int64(len(active))
	each := free / count
	if busy > 0 {
		each = min(each, max(each/4, 1))
	}
	byUse := free - each*count
	slices.SortStableFunc(active, func(a, b int) int { return cmp.Or(cmp.Compare(next[b], next[a]), cmp.Compare(a, b)) })
	for _, i := range active {
		given := each + proportion(byUse, next[i], busy)
		next[i], free = next[i]+given, free-given
	}
	for _, i := range active[:free] { // rounding leaves less than one each
		next[i]++
	}
	return next
}

func proportion(amount, part, whole int64) int64 {
	if whole == 0 {
		return 0
	}
	product := new(big.Int).Mul(big.NewInt(amount), big.NewInt(part))
	return product.Quo(product, big.NewInt(whole)).Int64()
}
