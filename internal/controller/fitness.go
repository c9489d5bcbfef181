package controller

import ctrl "sigs.k8s.io/controller-runtime"

func setUpFitness(ctrl.Manager, *env) error { return nil }
