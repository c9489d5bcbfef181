apiVersion: v2
name: bulkhead
description: Makes one Kubernetes cluster safe to share
type: application
version: 0.0.0-dev # make dist sets it
kubeVersion: ">=1.30.0-0" # for ValidatingAdmissionPolicy v1
