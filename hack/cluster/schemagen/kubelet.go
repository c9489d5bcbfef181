//go:build schemagen

package main

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/kubernetes/cmd/kubelet/app/options"
	kubeletconfig "k8s.io/kubernetes/pkg/kubelet/apis/config"
	"k8s.io/kubernetes/pkg/kubelet/apis/config/v1beta1"
	"k8s.io/kubernetes/pkg/kubelet/eviction"
)

// kubeletSettings are its configuration's fields, with their flags, then the flags that have no field.
func kubeletSettings() []setting {
	defaults := kubeletv1beta1.KubeletConfiguration{EvictionHard: eviction.DefaultEvictionHard}
	v1beta1.SetDefaults_KubeletConfiguration(&defaults)
	settings := fieldSettings("", reflect.ValueOf(defaults))

	flags := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	options.AddKubeletConfigFlags(flags, &kubeletconfig.KubeletConfiguration{})
	flags.VisitAll(func(f *pflag.Flag) {
		if i := fieldSetBy(f); i >= 0 {
			settings[i].Flag = f.Name
		}
	})

	flags = pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	options.NewKubeletFlags().AddFlags(flags)
	return append(settings, flagSettings(flags)...)
}

// fieldSetBy sets a flag on an empty configuration and sees which field changes.
// It returns -1 for a flag whose field is too structured for a rule.
func fieldSetBy(f *pflag.Flag) int {
	fields := func(args ...string) []setting {
		var internal kubeletconfig.KubeletConfiguration
		flags := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
		options.AddKubeletConfigFlags(flags, &internal)
		if len(args) > 0 && flags.Lookup(f.Name).Value.Set(args[0]) != nil {
			return nil
		}
		var versioned kubeletv1beta1.KubeletConfiguration
		check(v1beta1.Convert_config_KubeletConfiguration_To_v1beta1_KubeletConfiguration(&internal, &versioned, nil))
		return fieldSettings("", reflect.ValueOf(versioned))
	}
	before := fields()
	for _, value := range []string{"true", "false", "7", "7s", "10.0.0.7", "a=true", "a<7"} {
		for i, after := range fields(value) {
			if !slices.Equal(before[i].Default, after.Default) {
				return i
			}
		}
	}
	return -1
}

// fieldSettings lists the leaves of a struct. Their values come back as Default.
func fieldSettings(prefix string, value reflect.Value) []setting {
	var settings []setting
	for field, leaf := range value.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		s := setting{Field: prefix + name, ZeroIsDefault: leaf.Kind() != reflect.Pointer && !leaf.IsZero()}
		absent := leaf.Kind() == reflect.Pointer && leaf.IsNil()
		if absent {
			leaf = reflect.New(leaf.Type().Elem())
		}
		leaf = reflect.Indirect(leaf)
		if s.Type, s.Default = describe(leaf); s.Type != "" {
			if absent && s.Type != "bool" { // an absent switch is off
				s.Default = nil
			}
			settings = append(settings, s)
		} else if leaf.Kind() == reflect.Struct {
			settings = append(settings, fieldSettings(s.Field+".", leaf)...)
		}
	}
	return settings
}

func describe(leaf reflect.Value) (kind string, items []string) {
	if duration, ok := leaf.Interface().(metav1.Duration); ok {
		return "duration", []string{duration.Duration.String()}
	}
	switch kind := leaf.Kind(); {
	case kind == reflect.Bool:
		return "bool", []string{strconv.FormatBool(leaf.Bool())}
	case leaf.CanInt(), leaf.CanUint(), leaf.CanFloat():
		return "number", []string{fmt.Sprint(leaf.Interface())}
	case kind == reflect.String:
		return "string", strings.Fields(leaf.String())
	case kind == reflect.Slice && leaf.Type().Elem().Kind() == reflect.String:
		for _, item := range leaf.Seq2() {
			items = append(items, item.String())
		}
		return "list", items
	case kind == reflect.Map && leaf.Type().Elem().Kind() != reflect.Slice:
		for key, item := range leaf.Seq2() {
			items = append(items, fmt.Sprintf("%v=%v", key, item))
		}
		slices.Sort(items)
		return "map", items
	}
	return "", nil
}
