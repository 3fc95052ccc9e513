"""Makes Kubernetes 1.34 treat devices as later versions do by default."""

import subprocess

from controlplane import Api, ApiError, Object, until
from controlplane.binaries import find_binary

from .cluster import PATIENCE
from .devices import RESOURCE_API, RULES_API, allocation, claim
from .objects import resource

GATES = (
    "DRAConsumableCapacity",
    "DRADeviceBindingConditions",
    "DRADeviceTaints",
    "DRAExtendedResource",
    "DRAPartitionableDevices",
)
GATES_FLAG = "--feature-gates=" + ",".join(f"{gate}=true" for gate in GATES)  # For kube-scheduler too.
SERVER_FLAGS = (GATES_FLAG, f"--runtime-config={RULES_API}=true")

MUTATING_POLICY_FLAGS = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)

POLICY_API = "admissionregistration.k8s.io/v1"
BINDING_REFUSAL = 'an allocation or a reservation requires resource="resourceclaims/binding"'


def has_gates() -> bool:
    """Whether the API server under test is new enough to know them."""
    command = [str(find_binary("kube-apiserver", None)), "--version"]
    return int(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(".")[1]) >= 34


def _binding_policy() -> list[Object]:
    may = "authorizer.group('resource.k8s.io').resource('resourceclaims').subresource('binding').check('{}').allowed()"
    permitted = " && ".join(map(may.format, ("patch", "update")))
    unchanged = " && ".join(f"object.?status.?{f} == oldObject.?status.?{f}" for f in ("allocation", "reservedFor"))
    writes = {
        "apiGroups": ["resource.k8s.io"],
        "apiVersions": ["*"],
        "operations": ["UPDATE"],
        "resources": ["resourceclaims/status"],
    }
    check = {"expression": f"({unchanged}) || ({permitted})", "reason": "Invalid", "message": BINDING_REFUSAL}
    name, spec = "guard-allocations", {"matchConstraints": {"resourceRules": [writes]}, "validations": [check]}
    enforcement = {"policyName": name, "validationActions": ["Deny"]}
    return [
        resource(POLICY_API, "ValidatingAdmissionPolicy", name, spec=spec),
        resource(POLICY_API, "ValidatingAdmissionPolicyBinding", name, spec=enforcement),
    ]


def require_binding_permission(api: Api, unpermitted: Api) -> None:
    """Has the server refuse, as 1.36 does, to let a user without `resourceclaims/binding` allocate or reserve a claim.

    `unpermitted` is such a user, who may patch the status of claims. Their refusal shows that the policy is in force.
    """
    api.create_all(_binding_policy())
    probe = api.create(claim("probe"))
    path = f"/apis/{RESOURCE_API}/namespaces/default/resourceclaims/probe/status?dryRun=All"
    change = {"status": {"allocation": allocation(("pool", "gpu0"))}}

    def is_refused() -> bool:
        try:
            unpermitted.request("PATCH", path, change, "application/merge-patch+json")
        except ApiError as error:
            return error.status == 422
        return False

    assert until(is_refused, PATIENCE), "the admission policy did not come into force"
    api.delete(probe)
