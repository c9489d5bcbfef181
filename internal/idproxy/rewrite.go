//go:build linux

package idproxy

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"bulkhead.dev/bulkhead/internal/idproxy/allocation"
)

// rewrite returns the same bytes, but for the two calls that carry the mappings of a pod that asks.
func (p *proxy) rewrite(ctx context.Context, method string, message []byte) ([]byte, error) {
	switch method {
	case cri.RuntimeService_RunPodSandbox_FullMethodName:
		var request cri.RunPodSandboxRequest
		if err := proto.Unmarshal(message, &request); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		ids, asks, err := p.allocate(ctx, request.GetConfig())
		if err != nil {
			return nil, status.Errorf(codes.FailedPrecondition, "%s: the pod's user namespace: %v", allocation.Owner, err)
		} else if asks {
			remap(usersOf(request.GetConfig()), ids)
			return proto.Marshal(&request)
		}
	case cri.RuntimeService_CreateContainer_FullMethodName:
		var request cri.CreateContainerRequest
		if err := proto.Unmarshal(message, &request); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		// A container goes by its sandbox. Its own annotations, and its image's, count for nothing.
		if ids, has := p.ledger.of(request.GetSandboxConfig().GetMetadata().GetUid()); has {
			remapContainer(&request, ids)
			return proto.Marshal(&request)
		}
	}
	return message, nil
}

func usersOf(sandbox *cri.PodSandboxConfig) *cri.UserNamespace {
	return sandbox.GetLinux().GetSecurityContext().GetNamespaceOptions().GetUsernsOptions()
}

func mapping(ids allocation.Allocation) []*cri.IDMapping {
	return []*cri.IDMapping{{HostId: uint32(ids.First), Length: uint32(ids.Count)}}
}

func remap(users *cri.UserNamespace, ids allocation.Allocation) {
	if len(users.GetUids()) > 0 {
		users.Uids, users.Gids = mapping(ids), mapping(ids)
	}
}

// remapContainer must miss no mount: the runtime would take it, and its files would have the wrong owners.
func remapContainer(request *cri.CreateContainerRequest, ids allocation.Allocation) {
	remap(usersOf(request.GetSandboxConfig()), ids)
	remap(request.GetConfig().GetLinux().GetSecurityContext().GetNamespaceOptions().GetUsernsOptions(), ids)
	for _, mount := range request.GetConfig().GetMounts() {
		if len(mount.GetUidMappings()) > 0 {
			mount.UidMappings, mount.GidMappings = mapping(ids), mapping(ids)
		}
	}
}
