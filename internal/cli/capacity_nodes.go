package cli

import (
	"cmp"
	"fmt"
	"strings"

	"bulkhead.dev/bulkhead/internal/capacity/audit"
)

func writeNodeCapacities(p *page, report *audit.Report) {
	p.row("NODE", "CNI", "INSTANCE TYPE", "POD IPS", "USED", "HOST-NETWORK", "MAX PODS", "VERDICT", "")
	for i := range report.Items {
		node := &report.Items[i]
		podIPs, maxPods := orNoLimit(node.PodIPs), fmt.Sprint(node.CurrentMaxPods)
		if node.Verdict == audit.Unknown {
			podIPs = "?"
		} else if node.Verdict != audit.Right && *node.MaxPods != node.CurrentMaxPods {
			maxPods += fmt.Sprintf(" → %d", *node.MaxPods)
		}
		p.row(node.Name, cmp.Or(node.CNI, "?"), cmp.Or(node.InstanceType, "-"), podIPs, node.UsedPodIPs, node.HostNetworkPods, maxPods, node.Verdict, capacityBar(node))
	}
	p.linef("")
	p.linef("%s in use   %s free   %s a slot without an address   %s an address without a slot", barUsed, barFree, barNoAddress, barNoSlot)

	if node := &report.Items[0]; len(report.Items) == 1 && node.Verdict != audit.Unknown {
		p.linef("")
		p.row("Found in:", node.Source)
		p.row("Host network:", cmp.Or(strings.Join(node.HostNetwork, ", "), "none"))
		p.row("Verdict:", node.Detail)
		p.linef("")
		writeWorking(p, node.Result)
	}
	sum := report.Summary
	p.findings("Nodes of unknown capacity", sum.Unknown)
	p.findings("Pods stuck for an address", sum.StuckPods)
	p.linef("")
	p.linef("Nodes: %d right, %d overcommitted, %d wasteful, %d unknown.", sum.Right, sum.Overcommitted.Count, sum.Wasteful.Count, sum.Unknown.Count)
	if sum.Overcommitted.Count+sum.Wasteful.Count > 0 {
		p.linef("For the arithmetic, add --node NAME. For the fix, add -o kubelet, nodeadm or karpenter.")
	}
}

const barUsed, barFree, barNoAddress, barNoSlot = "█", "░", "!", "·"

// capacityBar draws a node's addresses against its slots for pods that need one. Each part that exists gets a cell,
// however small it is.
func capacityBar(node *audit.Node) string {
	const width = 24
	if node.Verdict == audit.Unknown {
		return ""
	}
	slots := max(node.CurrentMaxPods-node.HostNetworkPods, 0)
	addresses := *cmp.Or(node.PodIPs, &slots)
	usable := min(slots, addresses)
	used := min(node.UsedPodIPs, usable)
	beyond, mark := slots-addresses, barNoAddress
	if beyond < 0 {
		beyond, mark = -beyond, barNoSlot
	} else if node.Verdict == audit.Right {
		beyond = 0 // the scheduler counts the addresses, so no pod gets those slots
	}

	parts, cells, largest := []int{used, usable - used, beyond}, make([]int, 3), 0
	for i, part := range parts {
		if part > 0 {
			cells[i] = max(part*width/(usable+beyond), 1)
		}
		if part > parts[largest] {
			largest = i
		}
	}
	if usable+beyond > 0 {
		cells[largest] += width - cells[0] - cells[1] - cells[2]
	}
	return strings.Repeat(barUsed, cells[0]) + strings.Repeat(barFree, cells[1]) + strings.Repeat(mark, cells[2])
}
