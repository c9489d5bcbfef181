package tenancy

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func settled(hard, used int64) Share { return Share{Hard: hard, Acknowledged: hard, Used: used} }

func TestRebalance(t *testing.T) {
	for name, tc := range map[string]struct {
		limit  int64
		shares []Share
		want   []int64
	}{
		"even while nothing is used":    {10, []Share{{}, {}, {}}, []int64{4, 3, 3}},
		"left alone while there's room": {100, []Share{settled(50, 1), settled(50, 1)}, []int64{50, 50}},
		"the donor goes first":          {100, []Share{settled(50, 50), settled(50, 0)}, []int64{50, 6}},
		"until it has acknowledged":     {100, []Share{settled(50, 50), {Hard: 6, Acknowledged: 50}}, []int64{50, 6}},
		"then the recipient":            {100, []Share{settled(50, 50), settled(6, 0)}, []int64{94, 6}},
		"less what slipped in":          {100, []Share{settled(50, 50), settled(6, 50)}, []int64{50, 50}},
		"a request takes from the idle": {10, []Share{{Hard: 5, Acknowledged: 5, Wanted: 10}, settled(5, 0)}, []int64{5, 0}},
		"a lowered limit":               {4, []Share{settled(5, 3), settled(5, 3)}, []int64{3, 1}},
		"no headroom for the leaving":   {10, []Share{{Idle: true}, {}}, []int64{0, 10}},
		"no overflow":                   {math.MaxInt64 / 4, []Share{settled(0, math.MaxInt64/8)}, []int64{math.MaxInt64 / 4}},
	} {
		if diff := cmp.Diff(tc.want, Rebalance(tc.limit, tc.shares)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// Tenants, the quota controller and ours take turns at random, and ours acts on a reading that goes stale meanwhile.
func TestUseNeverPassesTheLimit(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit, shares := random.Int64N(40), make([]Share, 1+random.IntN(5))
		var writes []int64
		for range 500 {
			i := random.IntN(len(shares))
			switch share := &shares[i]; random.IntN(7) {
			case 0, 1:
				share.Used += random.Int64N(max(share.Acknowledged-share.Used, 0) + 1)
			case 2:
				share.Used -= random.Int64N(share.Used + 1)
			case 3:
				share.Acknowledged = share.Hard
			case 4:
				share.Wanted = random.Int64N(limit+1) * random.Int64N(2)
			case 5:
				writes = Rebalance(limit, shares)
			case 6:
				if writes != nil {
					share.Hard = writes[i]
				}
			}
			var committed int64
			for _, share := range shares {
				committed += share.committed()
			}
			if committed > limit {
				t.Fatalf("seed %d: %+v can use more than %d", seed, shares, limit)
			}
		}
	}
}

func TestSharesSettleAndOneNamespaceCanUseNearlyAll(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit, shares := 1+random.Int64N(10000), make([]Share, 1+random.IntN(8))
		busy := random.IntN(len(shares))
		for round := 0; ; round++ {
			before := slices.Clone(shares)
			for i, hard := range Rebalance(limit, shares) {
				shares[i].Hard, shares[i].Acknowledged = hard, hard
			}
			if shares[busy].Used = shares[busy].Hard; slices.Equal(before, shares) {
				break
			} else if round == 50 {
				t.Fatalf("seed %d: %+v does not settle", seed, shares)
			}
		}
		if shares[busy].Used < limit-int64(len(shares)) {
			t.Errorf("seed %d: %+v of %d", seed, shares, limit)
		}
	}
}
