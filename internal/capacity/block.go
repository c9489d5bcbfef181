package capacity

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"strconv"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// maxHostBits is the largest block whose addresses are worth counting.
const maxHostBits = 24

// Block is a node's pod CIDR.
type Block struct {
	netip.Prefix
	// first and last are set where host-local uses only a range of the block.
	first, last netip.Addr
}

// BlockOfSize returns a block with a prefix length from 1 to 128. Above 32 it is one of IPv6.
func BlockOfSize(bits int) Block {
	if bits > 32 {
		return Block{Prefix: netip.PrefixFrom(netip.IPv6Unspecified(), bits)}
	}
	return Block{Prefix: netip.PrefixFrom(netip.IPv4Unspecified(), bits)}
}

// ParseBlock reads 10.0.1.0/24, a size alone as /24 or 24, or a range within a block as 10.0.1.0/24=10.0.1.8-10.0.1.99.
func ParseBlock(text string) (Block, error) {
	text = strings.TrimSpace(text)
	if bits, err := strconv.Atoi(strings.TrimPrefix(text, "/")); err == nil && bits >= 1 && bits <= 128 {
		return BlockOfSize(bits), nil
	}
	cidr, span, ranged := strings.Cut(text, "=")
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil {
		return Block{}, fmt.Errorf("%q is not a block such as 10.0.1.0/24 or /24", text)
	}
	block := Block{Prefix: prefix.Masked()}
	if ranged {
		first, last, _ := strings.Cut(span, "-")
		block.first, _ = netip.ParseAddr(first) // no block contains what is not an address
		block.last, _ = netip.ParseAddr(last)
		if !block.Contains(block.first) || !block.Contains(block.last) || block.last.Less(block.first) {
			return Block{}, fmt.Errorf("%q is not a range FIRST-LAST within %s", span, block.Prefix)
		}
	}
	return block, nil
}

func (b Block) hostBits() int { return b.Addr().BitLen() - b.Bits() }

// offset is an address's place in the block.
func (b Block) offset(address netip.Addr) *big.Int {
	n := new(big.Int).SetBytes(address.AsSlice())
	return n.Sub(n, new(big.Int).SetBytes(b.Addr().AsSlice()))
}

// usable counts the addresses that a plugin hands out of the block, unless they are too many to be a limit.
func (b Block) usable(cni v1alpha1.CNI) (_ difference, limited bool) {
	if b.first.IsValid() {
		size := new(big.Int).Sub(b.offset(b.last), b.offset(b.first))
		if size.BitLen() > maxHostBits {
			return difference{}, false
		}
		n, gateway := int(size.Int64())+1, b.Addr().Next()
		all := difference{n, fmt.Sprintf("%d from %s to %s", n, b.first, b.last)}
		return all.less(oneIf(!gateway.Less(b.first) && !b.last.Less(gateway)), "gateway"), true
	}
	if b.hostBits() > maxHostBits {
		return difference{}, false
	}
	all := difference{1 << b.hostBits(), fmt.Sprintf("%d in a /%d", 1<<b.hostBits(), b.Bits())}
	if cni == v1alpha1.CNICiliumCIDR {
		return all.less(2, "at its ends"), true
	}
	return all.less(1, "network").less(oneIf(b.Addr().Is4()), "broadcast").less(1, "gateway"), true
}

// blocks adds up the blocks of each family. A pod needs an address of both, so the smaller sum counts.
func (r *Result) blocks(s Setup) error {
	if len(s.PodCIDRs) == 0 {
		return fmt.Errorf("%s needs the node's pod CIDR", s.CNI)
	}
	families := map[int][]Block{}
	for _, block := range s.PodCIDRs {
		switch {
		case block.hostBits() < 2:
			return fmt.Errorf("a /%d is too small to give a pod an address", block.Bits())
		case block.first.IsValid() && s.CNI != v1alpha1.CNIHostLocal:
			return errors.New("only host-local can use a range within a block")
		}
		families[block.Addr().BitLen()] = append(families[block.Addr().BitLen()], block)
	}
	for _, bits := range []int{32, 128} {
		all, limited := sum(families[bits], s.CNI)
		if !limited {
			continue
		}
		if s.CNI == v1alpha1.CNICiliumCIDR {
			all = lessCiliumsOwn(all, s)
		}
		if r.PodIPs == nil {
			r.stepf("pod IPs = %s", all)
			r.PodIPs = &all.value
		} else {
			r.PodIPs = new(min(*r.PodIPs, all.value))
			r.stepf("pod IPs of IPv6 = %s; a pod needs both, so %d", all, *r.PodIPs)
		}
	}
	if r.PodIPs == nil {
		r.stepf("pod IPs: no per-node limit, since the block has more than 2^%d addresses", maxHostBits)
	}
	return nil
}

func sum(blocks []Block, cni v1alpha1.CNI) (_ difference, limited bool) {
	var total int
	var terms []string
	for _, block := range blocks {
		usable, limited := block.usable(cni)
		if !limited {
			return difference{}, false
		}
		total, terms = total+usable.value, append(terms, usable.text)
	}
	return difference{total, strings.Join(terms, " + ")}, len(blocks) > 0
}
