package controller

import ctrl "sigs.k8s.io/controller-runtime"

func setUpCapacity(ctrl.Manager, *env) error { return nil }
