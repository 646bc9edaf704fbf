from amp_gateway.v1 import common_pb2 as _common_pb2
from amp_gateway.v1 import dataset_service_pb2 as _dataset_service_pb2
from amp_gateway.v1 import fleet_service_pb2 as _fleet_service_pb2
from amp_gateway.v1 import options_pb2 as _options_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

COMPATIBILITY_ADDITIVE: Compatibility
COMPATIBILITY_BREAKING: Compatibility
COMPATIBILITY_SAME_SCHEMA: Compatibility
COMPATIBILITY_UNKNOWN: Compatibility
COMPATIBILITY_UNSPECIFIED: Compatibility
DESCRIPTOR: _descriptor.FileDescriptor
FINDING_SEVERITY_ERROR: FindingSeverity
FINDING_SEVERITY_UNSPECIFIED: FindingSeverity
FINDING_SEVERITY_WARNING: FindingSeverity
PROJECT_ACTION_DEPLOY: ProjectAction
PROJECT_ACTION_PUBLISH: ProjectAction
PROJECT_ACTION_REGISTER: ProjectAction
PROJECT_ACTION_RESTART: ProjectAction
PROJECT_ACTION_RETIRE: ProjectAction
PROJECT_ACTION_UNSPECIFIED: ProjectAction
PROJECT_ACTION_WAIT: ProjectAction
PROJECT_STEP_STATE_DONE: ProjectStepState
PROJECT_STEP_STATE_FAILED: ProjectStepState
PROJECT_STEP_STATE_PENDING: ProjectStepState
PROJECT_STEP_STATE_RUNNING: ProjectStepState
PROJECT_STEP_STATE_SKIPPED: ProjectStepState
PROJECT_STEP_STATE_UNSPECIFIED: ProjectStepState

class ApplyProjectRequest(_message.Message):
    __slots__ = ["allow", "checkpoints", "controller", "delete_data", "failed_checks", "fingerprint", "max_failures", "no_publish", "no_wait", "passed_checks", "project", "prune", "replace", "runs_checks", "skip_checks", "stall_timeout", "strict"]
    class CheckpointsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DELETE_DATA_FIELD_NUMBER: _ClassVar[int]
    FAILED_CHECKS_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    MAX_FAILURES_FIELD_NUMBER: _ClassVar[int]
    NO_PUBLISH_FIELD_NUMBER: _ClassVar[int]
    NO_WAIT_FIELD_NUMBER: _ClassVar[int]
    PASSED_CHECKS_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PRUNE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    RUNS_CHECKS_FIELD_NUMBER: _ClassVar[int]
    SKIP_CHECKS_FIELD_NUMBER: _ClassVar[int]
    STALL_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    allow: _containers.RepeatedScalarFieldContainer[str]
    checkpoints: _containers.ScalarMap[str, str]
    controller: str
    delete_data: bool
    failed_checks: _containers.RepeatedScalarFieldContainer[str]
    fingerprint: str
    max_failures: int
    no_publish: bool
    no_wait: bool
    passed_checks: _containers.RepeatedScalarFieldContainer[str]
    project: Project
    prune: bool
    replace: bool
    runs_checks: bool
    skip_checks: _containers.RepeatedScalarFieldContainer[str]
    stall_timeout: _duration_pb2.Duration
    strict: bool
    def __init__(self, controller: _Optional[str] = ..., project: _Optional[_Union[Project, _Mapping]] = ..., replace: bool = ..., prune: bool = ..., delete_data: bool = ..., fingerprint: _Optional[str] = ..., no_wait: bool = ..., no_publish: bool = ..., stall_timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., max_failures: _Optional[int] = ..., allow: _Optional[_Iterable[str]] = ..., checkpoints: _Optional[_Mapping[str, str]] = ..., strict: bool = ..., skip_checks: _Optional[_Iterable[str]] = ..., runs_checks: bool = ..., passed_checks: _Optional[_Iterable[str]] = ..., failed_checks: _Optional[_Iterable[str]] = ...) -> None: ...

class ApplyProjectResponse(_message.Message):
    __slots__ = ["checkpoints", "checks", "failures", "plan", "progress", "steps"]
    class CheckpointsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    checkpoints: _containers.ScalarMap[str, str]
    checks: _containers.RepeatedCompositeFieldContainer[DatasetChecks]
    failures: _containers.RepeatedCompositeFieldContainer[ProjectJobFailure]
    plan: ProjectPlan
    progress: _containers.RepeatedCompositeFieldContainer[ProjectProgress]
    steps: _containers.RepeatedCompositeFieldContainer[ProjectStep]
    def __init__(self, plan: _Optional[_Union[ProjectPlan, _Mapping]] = ..., steps: _Optional[_Iterable[_Union[ProjectStep, _Mapping]]] = ..., progress: _Optional[_Iterable[_Union[ProjectProgress, _Mapping]]] = ..., failures: _Optional[_Iterable[_Union[ProjectJobFailure, _Mapping]]] = ..., checkpoints: _Optional[_Mapping[str, str]] = ..., checks: _Optional[_Iterable[_Union[DatasetChecks, _Mapping]]] = ...) -> None: ...

class CheckQuery(_message.Message):
    __slots__ = ["location", "name", "only_reads", "sql"]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ONLY_READS_FIELD_NUMBER: _ClassVar[int]
    SQL_FIELD_NUMBER: _ClassVar[int]
    location: SourceLocation
    name: str
    only_reads: bool
    sql: str
    def __init__(self, name: _Optional[str] = ..., sql: _Optional[str] = ..., only_reads: bool = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class CompileProjectRequest(_message.Message):
    __slots__ = ["allow", "controller", "delete_data", "project", "prune", "replace", "strict"]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DELETE_DATA_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PRUNE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    allow: _containers.RepeatedScalarFieldContainer[str]
    controller: str
    delete_data: bool
    project: Project
    prune: bool
    replace: bool
    strict: bool
    def __init__(self, controller: _Optional[str] = ..., project: _Optional[_Union[Project, _Mapping]] = ..., replace: bool = ..., prune: bool = ..., delete_data: bool = ..., allow: _Optional[_Iterable[str]] = ..., strict: bool = ...) -> None: ...

class CompileProjectResponse(_message.Message):
    __slots__ = ["plan"]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    plan: ProjectPlan
    def __init__(self, plan: _Optional[_Union[ProjectPlan, _Mapping]] = ...) -> None: ...

class DatasetChecks(_message.Message):
    __slots__ = ["dataset", "id", "manifest_hash", "queries"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    id: str
    manifest_hash: str
    queries: _containers.RepeatedCompositeFieldContainer[CheckQuery]
    def __init__(self, dataset: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., id: _Optional[str] = ..., queries: _Optional[_Iterable[_Union[CheckQuery, _Mapping]]] = ...) -> None: ...

class DatasetPlan(_message.Message):
    __slots__ = ["changed_dependencies", "checks", "compatibility", "dataset", "dependencies", "explanations", "group", "known_at_apply", "manifest_hash", "moves_latest", "outside_readers", "previous_hash", "previous_version", "schema_diff", "steps", "suggested_version", "syncs_again", "unnamed_readers", "version"]
    CHANGED_DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    COMPATIBILITY_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    EXPLANATIONS_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    KNOWN_AT_APPLY_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    MOVES_LATEST_FIELD_NUMBER: _ClassVar[int]
    OUTSIDE_READERS_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_HASH_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_VERSION_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_DIFF_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SUGGESTED_VERSION_FIELD_NUMBER: _ClassVar[int]
    SYNCS_AGAIN_FIELD_NUMBER: _ClassVar[int]
    UNNAMED_READERS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    changed_dependencies: _containers.RepeatedScalarFieldContainer[str]
    checks: _containers.RepeatedScalarFieldContainer[str]
    compatibility: Compatibility
    dataset: str
    dependencies: _containers.RepeatedScalarFieldContainer[str]
    explanations: _containers.RepeatedScalarFieldContainer[str]
    group: int
    known_at_apply: bool
    manifest_hash: str
    moves_latest: bool
    outside_readers: _containers.RepeatedScalarFieldContainer[str]
    previous_hash: str
    previous_version: str
    schema_diff: _dataset_service_pb2.SchemaDiff
    steps: _containers.RepeatedCompositeFieldContainer[ProjectStep]
    suggested_version: str
    syncs_again: bool
    unnamed_readers: int
    version: str
    def __init__(self, dataset: _Optional[str] = ..., version: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., dependencies: _Optional[_Iterable[str]] = ..., group: _Optional[int] = ..., steps: _Optional[_Iterable[_Union[ProjectStep, _Mapping]]] = ..., explanations: _Optional[_Iterable[str]] = ..., previous_version: _Optional[str] = ..., previous_hash: _Optional[str] = ..., syncs_again: bool = ..., changed_dependencies: _Optional[_Iterable[str]] = ..., known_at_apply: bool = ..., compatibility: _Optional[_Union[Compatibility, str]] = ..., schema_diff: _Optional[_Union[_dataset_service_pb2.SchemaDiff, _Mapping]] = ..., suggested_version: _Optional[str] = ..., outside_readers: _Optional[_Iterable[str]] = ..., unnamed_readers: _Optional[int] = ..., moves_latest: bool = ..., checks: _Optional[_Iterable[str]] = ...) -> None: ...

class ExportProjectRequest(_message.Message):
    __slots__ = ["controller", "namespace", "roll_back"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ROLL_BACK_FIELD_NUMBER: _ClassVar[int]
    controller: str
    namespace: str
    roll_back: str
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., roll_back: _Optional[str] = ...) -> None: ...

class ExportProjectResponse(_message.Message):
    __slots__ = ["controller", "left_out", "project", "rolled_back"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ROLLED_BACK_FIELD_NUMBER: _ClassVar[int]
    controller: str
    left_out: _containers.RepeatedScalarFieldContainer[str]
    project: Project
    rolled_back: _containers.RepeatedCompositeFieldContainer[RolledBack]
    def __init__(self, controller: _Optional[str] = ..., project: _Optional[_Union[Project, _Mapping]] = ..., left_out: _Optional[_Iterable[str]] = ..., rolled_back: _Optional[_Iterable[_Union[RolledBack, _Mapping]]] = ...) -> None: ...

class GetProjectChecksRequest(_message.Message):
    __slots__ = ["controller", "project"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    controller: str
    project: Project
    def __init__(self, controller: _Optional[str] = ..., project: _Optional[_Union[Project, _Mapping]] = ...) -> None: ...

class GetProjectChecksResponse(_message.Message):
    __slots__ = ["controller", "datasets", "unpublished"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    UNPUBLISHED_FIELD_NUMBER: _ClassVar[int]
    controller: str
    datasets: _containers.RepeatedCompositeFieldContainer[DatasetChecks]
    unpublished: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., datasets: _Optional[_Iterable[_Union[DatasetChecks, _Mapping]]] = ..., unpublished: _Optional[_Iterable[str]] = ...) -> None: ...

class PlanProjectRequest(_message.Message):
    __slots__ = ["allow", "controller", "delete_data", "project", "prune", "replace", "strict"]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DELETE_DATA_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    PRUNE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    allow: _containers.RepeatedScalarFieldContainer[str]
    controller: str
    delete_data: bool
    project: Project
    prune: bool
    replace: bool
    strict: bool
    def __init__(self, controller: _Optional[str] = ..., project: _Optional[_Union[Project, _Mapping]] = ..., replace: bool = ..., prune: bool = ..., delete_data: bool = ..., allow: _Optional[_Iterable[str]] = ..., strict: bool = ...) -> None: ...

class PlanProjectResponse(_message.Message):
    __slots__ = ["plan"]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    plan: ProjectPlan
    def __init__(self, plan: _Optional[_Union[ProjectPlan, _Mapping]] = ...) -> None: ...

class Project(_message.Message):
    __slots__ = ["datasets", "location", "namespace", "overrides"]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    OVERRIDES_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[ProjectDataset]
    location: SourceLocation
    namespace: str
    overrides: _containers.RepeatedCompositeFieldContainer[ProjectOverride]
    def __init__(self, namespace: _Optional[str] = ..., datasets: _Optional[_Iterable[_Union[ProjectDataset, _Mapping]]] = ..., overrides: _Optional[_Iterable[_Union[ProjectOverride, _Mapping]]] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectCheck(_message.Message):
    __slots__ = ["location", "name", "sql"]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SQL_FIELD_NUMBER: _ClassVar[int]
    location: SourceLocation
    name: str
    sql: str
    def __init__(self, name: _Optional[str] = ..., sql: _Optional[str] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectDataset(_message.Message):
    __slots__ = ["checks", "dependencies", "deploy", "events", "functions_json", "json_location", "location", "manifest_json", "name", "raw", "ready", "tables", "version", "version_location"]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    DEPLOY_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    JSON_LOCATION_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_JSON_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    VERSION_LOCATION_FIELD_NUMBER: _ClassVar[int]
    checks: _containers.RepeatedCompositeFieldContainer[ProjectCheck]
    dependencies: _containers.RepeatedCompositeFieldContainer[ProjectDependency]
    deploy: ProjectDeploy
    events: ProjectEvents
    functions_json: str
    json_location: SourceLocation
    location: SourceLocation
    manifest_json: str
    name: str
    raw: ProjectRaw
    ready: ProjectReady
    tables: _containers.RepeatedCompositeFieldContainer[ProjectTable]
    version: str
    version_location: SourceLocation
    def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., manifest_json: _Optional[str] = ..., tables: _Optional[_Iterable[_Union[ProjectTable, _Mapping]]] = ..., dependencies: _Optional[_Iterable[_Union[ProjectDependency, _Mapping]]] = ..., functions_json: _Optional[str] = ..., deploy: _Optional[_Union[ProjectDeploy, _Mapping]] = ..., ready: _Optional[_Union[ProjectReady, _Mapping]] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ..., version_location: _Optional[_Union[SourceLocation, _Mapping]] = ..., json_location: _Optional[_Union[SourceLocation, _Mapping]] = ..., raw: _Optional[_Union[ProjectRaw, _Mapping]] = ..., events: _Optional[_Union[ProjectEvents, _Mapping]] = ..., checks: _Optional[_Iterable[_Union[ProjectCheck, _Mapping]]] = ...) -> None: ...

class ProjectDependency(_message.Message):
    __slots__ = ["alias", "dataset", "location"]
    ALIAS_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    alias: str
    dataset: str
    location: SourceLocation
    def __init__(self, alias: _Optional[str] = ..., dataset: _Optional[str] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectDeploy(_message.Message):
    __slots__ = ["behind_head", "concurrency", "disabled", "end_block", "latest", "location", "provider", "retry_strategy", "verify", "worker_id"]
    BEHIND_HEAD_FIELD_NUMBER: _ClassVar[int]
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    DISABLED_FIELD_NUMBER: _ClassVar[int]
    END_BLOCK_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    RETRY_STRATEGY_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    behind_head: int
    concurrency: int
    disabled: bool
    end_block: int
    latest: bool
    location: SourceLocation
    provider: str
    retry_strategy: _dataset_service_pb2.RetryStrategy
    verify: str
    worker_id: str
    def __init__(self, disabled: bool = ..., end_block: _Optional[int] = ..., latest: bool = ..., behind_head: _Optional[int] = ..., concurrency: _Optional[int] = ..., worker_id: _Optional[str] = ..., verify: _Optional[str] = ..., retry_strategy: _Optional[_Union[_dataset_service_pb2.RetryStrategy, _Mapping]] = ..., provider: _Optional[str] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectEvents(_message.Message):
    __slots__ = ["abi_json", "abi_location", "addresses", "exclude", "include", "location", "source"]
    ABI_JSON_FIELD_NUMBER: _ClassVar[int]
    ABI_LOCATION_FIELD_NUMBER: _ClassVar[int]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    abi_json: str
    abi_location: SourceLocation
    addresses: _containers.RepeatedScalarFieldContainer[str]
    exclude: _containers.RepeatedScalarFieldContainer[str]
    include: _containers.RepeatedScalarFieldContainer[str]
    location: SourceLocation
    source: str
    def __init__(self, abi_json: _Optional[str] = ..., addresses: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., include: _Optional[_Iterable[str]] = ..., exclude: _Optional[_Iterable[str]] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ..., abi_location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectFinding(_message.Message):
    __slots__ = ["dataset", "location", "message", "reason", "severity"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    location: SourceLocation
    message: str
    reason: str
    severity: FindingSeverity
    def __init__(self, severity: _Optional[_Union[FindingSeverity, str]] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., dataset: _Optional[str] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectJobFailure(_message.Message):
    __slots__ = ["dataset", "event", "job"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    event: _common_pb2.JobEvent
    job: _common_pb2.JobRef
    def __init__(self, dataset: _Optional[str] = ..., job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., event: _Optional[_Union[_common_pb2.JobEvent, _Mapping]] = ...) -> None: ...

class ProjectKey(_message.Message):
    __slots__ = ["columns"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, columns: _Optional[_Iterable[str]] = ...) -> None: ...

class ProjectLeftover(_message.Message):
    __slots__ = ["dataset", "deleted_tables", "job", "kept_because", "manifest_hash", "notes", "only_data", "step", "versions"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DELETED_TABLES_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    KEPT_BECAUSE_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    ONLY_DATA_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    deleted_tables: _containers.RepeatedCompositeFieldContainer[RetiredTable]
    job: _common_pb2.Job
    kept_because: str
    manifest_hash: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    only_data: bool
    step: ProjectStep
    versions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, dataset: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., versions: _Optional[_Iterable[str]] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., kept_because: _Optional[str] = ..., step: _Optional[_Union[ProjectStep, _Mapping]] = ..., deleted_tables: _Optional[_Iterable[_Union[RetiredTable, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., only_data: bool = ...) -> None: ...

class ProjectOverride(_message.Message):
    __slots__ = ["controller", "dataset"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: ProjectDataset
    def __init__(self, controller: _Optional[str] = ..., dataset: _Optional[_Union[ProjectDataset, _Mapping]] = ...) -> None: ...

class ProjectPlan(_message.Message):
    __slots__ = ["controller", "datasets", "findings", "fingerprint", "has_changes", "has_drift", "has_errors", "leftovers", "namespace", "other_datasets"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    HAS_CHANGES_FIELD_NUMBER: _ClassVar[int]
    HAS_DRIFT_FIELD_NUMBER: _ClassVar[int]
    HAS_ERRORS_FIELD_NUMBER: _ClassVar[int]
    LEFTOVERS_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    OTHER_DATASETS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    datasets: _containers.RepeatedCompositeFieldContainer[DatasetPlan]
    findings: _containers.RepeatedCompositeFieldContainer[ProjectFinding]
    fingerprint: str
    has_changes: bool
    has_drift: bool
    has_errors: bool
    leftovers: _containers.RepeatedCompositeFieldContainer[ProjectLeftover]
    namespace: str
    other_datasets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., datasets: _Optional[_Iterable[_Union[DatasetPlan, _Mapping]]] = ..., leftovers: _Optional[_Iterable[_Union[ProjectLeftover, _Mapping]]] = ..., findings: _Optional[_Iterable[_Union[ProjectFinding, _Mapping]]] = ..., has_changes: bool = ..., has_errors: bool = ..., fingerprint: _Optional[str] = ..., has_drift: bool = ..., other_datasets: _Optional[_Iterable[str]] = ...) -> None: ...

class ProjectProgress(_message.Message):
    __slots__ = ["dataset", "outage", "progress", "target_block"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    OUTAGE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    TARGET_BLOCK_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    outage: _common_pb2.ControllerOutage
    progress: _common_pb2.JobProgress
    target_block: int
    def __init__(self, dataset: _Optional[str] = ..., progress: _Optional[_Union[_common_pb2.JobProgress, _Mapping]] = ..., target_block: _Optional[int] = ..., outage: _Optional[_Union[_common_pb2.ControllerOutage, _Mapping]] = ...) -> None: ...

class ProjectRaw(_message.Message):
    __slots__ = ["finalized_blocks_only", "kind", "location", "network", "start_block"]
    FINALIZED_BLOCKS_ONLY_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    START_BLOCK_FIELD_NUMBER: _ClassVar[int]
    finalized_blocks_only: bool
    kind: str
    location: SourceLocation
    network: str
    start_block: int
    def __init__(self, kind: _Optional[str] = ..., network: _Optional[str] = ..., start_block: _Optional[int] = ..., finalized_blocks_only: bool = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectReady(_message.Message):
    __slots__ = ["block", "lag", "location"]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    LAG_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    block: int
    lag: _duration_pb2.Duration
    location: SourceLocation
    def __init__(self, block: _Optional[int] = ..., lag: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ...) -> None: ...

class ProjectStep(_message.Message):
    __slots__ = ["action", "dataset", "description", "diagnosis", "error", "id", "job", "manifest_hash", "outcome", "replaced_hash", "state", "version"]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    DIAGNOSIS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REPLACED_HASH_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    action: ProjectAction
    dataset: str
    description: str
    diagnosis: _fleet_service_pb2.DiagnoseSyncResponse
    error: ProjectFinding
    id: int
    job: _common_pb2.JobRef
    manifest_hash: str
    outcome: str
    replaced_hash: str
    state: ProjectStepState
    version: str
    def __init__(self, id: _Optional[int] = ..., dataset: _Optional[str] = ..., action: _Optional[_Union[ProjectAction, str]] = ..., state: _Optional[_Union[ProjectStepState, str]] = ..., description: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., version: _Optional[str] = ..., replaced_hash: _Optional[str] = ..., job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., error: _Optional[_Union[ProjectFinding, _Mapping]] = ..., diagnosis: _Optional[_Union[_fleet_service_pb2.DiagnoseSyncResponse, _Mapping]] = ..., outcome: _Optional[str] = ...) -> None: ...

class ProjectTable(_message.Message):
    __slots__ = ["location", "name", "not_null", "options_json", "sql", "unique"]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NOT_NULL_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    SQL_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_FIELD_NUMBER: _ClassVar[int]
    location: SourceLocation
    name: str
    not_null: _containers.RepeatedScalarFieldContainer[str]
    options_json: str
    sql: str
    unique: _containers.RepeatedCompositeFieldContainer[ProjectKey]
    def __init__(self, name: _Optional[str] = ..., sql: _Optional[str] = ..., location: _Optional[_Union[SourceLocation, _Mapping]] = ..., options_json: _Optional[str] = ..., unique: _Optional[_Iterable[_Union[ProjectKey, _Mapping]]] = ..., not_null: _Optional[_Iterable[str]] = ...) -> None: ...

class RetireDatasetRequest(_message.Message):
    __slots__ = ["controller", "dataset", "delete_data", "fingerprint", "validate_only"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DELETE_DATA_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    delete_data: bool
    fingerprint: str
    validate_only: bool
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., delete_data: bool = ..., validate_only: bool = ..., fingerprint: _Optional[str] = ...) -> None: ...

class RetireDatasetResponse(_message.Message):
    __slots__ = ["controller", "dataset_deleted", "deleted_job_ids", "deleted_revision_ids", "deleted_tables", "deleted_versions", "files_deleted", "fingerprint", "manifest_hash", "notes"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_DELETED_FIELD_NUMBER: _ClassVar[int]
    DELETED_JOB_IDS_FIELD_NUMBER: _ClassVar[int]
    DELETED_REVISION_IDS_FIELD_NUMBER: _ClassVar[int]
    DELETED_TABLES_FIELD_NUMBER: _ClassVar[int]
    DELETED_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    FILES_DELETED_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset_deleted: bool
    deleted_job_ids: _containers.RepeatedScalarFieldContainer[int]
    deleted_revision_ids: _containers.RepeatedScalarFieldContainer[int]
    deleted_tables: _containers.RepeatedCompositeFieldContainer[RetiredTable]
    deleted_versions: _containers.RepeatedScalarFieldContainer[str]
    files_deleted: int
    fingerprint: str
    manifest_hash: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., deleted_versions: _Optional[_Iterable[str]] = ..., deleted_job_ids: _Optional[_Iterable[int]] = ..., deleted_revision_ids: _Optional[_Iterable[int]] = ..., files_deleted: _Optional[int] = ..., fingerprint: _Optional[str] = ..., deleted_tables: _Optional[_Iterable[_Union[RetiredTable, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., dataset_deleted: bool = ...) -> None: ...

class RetiredTable(_message.Message):
    __slots__ = ["manifest_hash", "name", "revision_id", "size_bytes"]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REVISION_ID_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    manifest_hash: str
    name: str
    revision_id: int
    size_bytes: int
    def __init__(self, name: _Optional[str] = ..., revision_id: _Optional[int] = ..., manifest_hash: _Optional[str] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class RolledBack(_message.Message):
    __slots__ = ["changes", "dataset", "to_version"]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    TO_VERSION_FIELD_NUMBER: _ClassVar[int]
    changes: _containers.RepeatedScalarFieldContainer[str]
    dataset: str
    to_version: str
    def __init__(self, dataset: _Optional[str] = ..., to_version: _Optional[str] = ..., changes: _Optional[_Iterable[str]] = ...) -> None: ...

class SourceLocation(_message.Message):
    __slots__ = ["file", "line"]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...

class FindingSeverity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ProjectAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ProjectStepState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Compatibility(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
