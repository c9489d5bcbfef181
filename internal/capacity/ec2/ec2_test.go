package ec2

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEmbeddedFigures(t *testing.T) {
	if !strings.Contains(table, "as of "+Date) || len(Embedded()) != 1420 {
		t.Errorf("the table has %d types, or another date than %s", len(Embedded()), Date)
	}
	for name, it := range Embedded() {
		if !typeName.MatchString(name) || it.ENIs < 1 || it.IPsPerENI < 2 || (strings.Contains(name, ".metal") && !it.Prefixes) {
			t.Errorf("%+v cannot be right", it)
		}
	}
}

func TestSelect(t *testing.T) {
	types, err := Embedded().Select("t3.small", " M5.Large", "t3.*all", "t3.n*")
	var names []string
	for _, it := range types {
		names = append(names, it.Name)
	}
	if want := []string{"t3.small", "m5.large", "t3.nano"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %v, error %v; want %v", names, err, want)
	}
	for pattern, want := range map[string]string{
		"m5.lrage":                 "near names: m5.large",
		"m5large":                  "near names: m5.large",
		"zz9.*":                    `no instance type "zz9.*" is in the figures of ` + Date,
		"m5.[":                     "is not a pattern",
		strings.Repeat("m", 1<<16): "no instance type",
	} {
		if _, err := Embedded().Select(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %.200v; want %q", err, want)
		}
	}
}

func TestParseDescriptions(t *testing.T) {
	const described = `{"InstanceType": "z9.metal", "BareMetal": true, "VCpuInfo": {"DefaultVCpus": 8}, "MemoryInfo": {"SizeInMiB": 4096},
	  "NetworkInfo": {"MaximumNetworkInterfaces": 64, "Ipv4AddressesPerInterface": 50, "DefaultNetworkCardIndex": 1, "EnaSupport": "required",
	  "NetworkCards": [{"NetworkCardIndex": 0, "MaximumNetworkInterfaces": 60}, {"NetworkCardIndex": 1, "MaximumNetworkInterfaces": 4}]}}`
	want := []Type{{Name: "z9.metal", ENIs: 4, IPsPerENI: 50, Prefixes: true, CPUs: 8, MemoryMiB: 4096}}
	for _, text := range []string{`{"InstanceTypes": [` + described + `]}`, "[" + described + "]", "InstanceTypes:\n- " + strings.ReplaceAll(described, "\t", "")} {
		if got, err := ParseDescriptions([]byte(text)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("got %+v, error %v", got, err)
		}
	}
	for text, want := range map[string]string{
		"":                             "no InstanceTypes",
		"INSTANCETYPES\tTrue\tm5":      "--output json",
		`[{"InstanceType": "z9.big"}]`: "InstanceTypes[0]: z9.big: NetworkInfo.MaximumNetworkInterfaces is missing",
		`[{"InstanceType": "a\nb"}]`:   "is not a name",
	} {
		if _, err := ParseDescriptions([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v; want %q", text, err, want)
		}
	}
}

func TestACorrectionKeepsWhatItDoesNotSay(t *testing.T) {
	got := Embedded().With(Type{Name: "m5.large", ENIs: 4, IPsPerENI: 12})["m5.large"]
	if got.ENIs != 4 || got.BranchInterfaces != 9 || !*got.Trunking || got.CPUs != 2 || Embedded()["m5.large"].ENIs != 3 {
		t.Errorf("got %+v", got)
	}
}
