package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/config"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
)

// capacities is the result of bulkhead capacity for one set-up.
type capacities struct {
	Items []capacity.Result `json:"items"`
	// EC2FiguresDate is the day of the embedded figures, where instance types were named.
	EC2FiguresDate string `json:"ec2FiguresDate,omitempty"`
}

func (c *capacityCommand) runSetUp(catalog ec2.Catalog) error {
	if err := c.setUp.parse(); err != nil {
		return err
	}
	types, err := catalog.Select(c.setUp.instanceTypes...)
	if err != nil {
		return fmt.Errorf("%w; for a newer type, pass the output of aws ec2 describe-instance-types as --instance-types-file", err)
	}
	var result capacities
	instances := []*ec2.Type{nil}
	if len(types) > 0 {
		instances, result.EC2FiguresDate = nil, ec2.Date
	}
	for i := range types {
		instances = append(instances, &types[i])
	}
	var machines []config.Machine
	for _, instance := range instances {
		setup := c.setUp.Setup
		setup.Instance, setup.Cap = instance, c.cap
		item, err := capacity.Compute(setup)
		if err != nil {
			return err
		}
		result.Items, machines = append(result.Items, item), append(machines, config.Machine{Result: item, DaemonPods: c.setUp.daemonPods})
	}

	if !c.Flags().Changed("host-network-pods") && slices.ContainsFunc(result.Items, func(r capacity.Result) bool { return r.LimitedBy == capacity.LimitAddresses }) {
		defer c.notef("note: no host-network pod is counted, which is safe but wastes a slot for each; give --host-network-pods")
	}
	if c.wantsConfig() {
		return c.writeConfig(machines)
	}
	return findingsIf(slices.ContainsFunc(result.Items, func(r capacity.Result) bool { return r.Overcommitted }), c.print(result, result.write))
}

func (c *capacities) write(p *page) {
	p.row("INSTANCE TYPE", "POD IPS", "MAX PODS", "LIMITED BY", "KUBE-RESERVED")
	for _, item := range c.Items {
		reserved, finding := "-", ""
		if item.MaxPods != nil {
			reserved = fmt.Sprintf("%dMi", item.KubeReservedMemoryMiB)
		}
		if item.Overcommitted {
			finding = "overcommitted by --max-pods"
		} else if item.OutOfMemory {
			finding = "that leaves pods no memory"
		}
		p.row(cmp.Or(item.InstanceType, "any"), orNoLimit(item.PodIPs), orNoLimit(item.MaxPods), item.LimitedBy, reserved, finding)
	}
	if p.linef(""); len(c.Items) == 1 {
		writeWorking(p, c.Items[0])
	} else {
		p.linef("Name one type, or use -o json, for the arithmetic and notes.")
	}
}

func writeWorking(p *page, result capacity.Result) {
	for _, step := range result.Arithmetic {
		p.linef("  %s", step)
	}
	for i, note := range result.Notes {
		if i == 0 {
			p.linef("")
		}
		p.linef("%s", note)
	}
}

func orNoLimit(figure *int) string {
	if figure == nil {
		return "no limit"
	}
	return strconv.Itoa(*figure)
}
