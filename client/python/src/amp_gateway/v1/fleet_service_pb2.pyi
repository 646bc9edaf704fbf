from amp_gateway.v1 import common_pb2 as _common_pb2
from amp_gateway.v1 import options_pb2 as _options_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

BREAKER_STATE_CLOSED: BreakerState
BREAKER_STATE_OPEN: BreakerState
BREAKER_STATE_UNSPECIFIED: BreakerState
DESCRIPTOR: _descriptor.FileDescriptor
DRAIN_OUTCOME_FAILED: DrainOutcome
DRAIN_OUTCOME_MOVED: DrainOutcome
DRAIN_OUTCOME_SKIPPED: DrainOutcome
DRAIN_OUTCOME_UNSPECIFIED: DrainOutcome
HEALTH_COMPLETE: Health
HEALTH_DEPENDENCY_DELETED: Health
HEALTH_END_BLOCK_PASSED: Health
HEALTH_FAILED: Health
HEALTH_FRESHNESS_UNKNOWN: Health
HEALTH_NO_JOB: Health
HEALTH_NO_TABLES: Health
HEALTH_OK: Health
HEALTH_REFILLING: Health
HEALTH_RETRYING: Health
HEALTH_SOURCE_TROUBLE: Health
HEALTH_STALE: Health
HEALTH_STOPPED: Health
HEALTH_STUCK: Health
HEALTH_SYNCING: Health
HEALTH_TABLE_MISSING: Health
HEALTH_UNKNOWN: Health
HEALTH_UNSPECIFIED: Health
HEALTH_WEDGED: Health
HEALTH_WORKER_DEAD: Health
MANIFEST_ROLE_LATEST: ManifestRole
MANIFEST_ROLE_OTHER_VERSION: ManifestRole
MANIFEST_ROLE_UNPUBLISHED: ManifestRole
MANIFEST_ROLE_UNSPECIFIED: ManifestRole
ROLE_ADMIN: Role
ROLE_NONE: Role
ROLE_OPERATOR: Role
ROLE_READER: Role
ROLE_UNSPECIFIED: Role
SYNC_HEALTH_ENDED: SyncHealth
SYNC_HEALTH_END_BLOCK_PASSED: SyncHealth
SYNC_HEALTH_FAILED: SyncHealth
SYNC_HEALTH_NO_TABLES: SyncHealth
SYNC_HEALTH_OK: SyncHealth
SYNC_HEALTH_RETRYING: SyncHealth
SYNC_HEALTH_STUCK: SyncHealth
SYNC_HEALTH_UNKNOWN: SyncHealth
SYNC_HEALTH_UNSPECIFIED: SyncHealth
SYNC_HEALTH_WORKER_DEAD: SyncHealth
SYNC_VERDICT_ADVANCING: SyncVerdict
SYNC_VERDICT_BLOCKED_ON_DEPENDENCY: SyncVerdict
SYNC_VERDICT_COMPLETED: SyncVerdict
SYNC_VERDICT_DEPENDENCY_REBUILT: SyncVerdict
SYNC_VERDICT_END_BEFORE_START: SyncVerdict
SYNC_VERDICT_END_BLOCK_PASSED: SyncVerdict
SYNC_VERDICT_FAILED: SyncVerdict
SYNC_VERDICT_NOT_DEPLOYED: SyncVerdict
SYNC_VERDICT_RETRYING: SyncVerdict
SYNC_VERDICT_STOPPED: SyncVerdict
SYNC_VERDICT_STUCK_STOPPING: SyncVerdict
SYNC_VERDICT_TAKEN_OVER: SyncVerdict
SYNC_VERDICT_UNKNOWN: SyncVerdict
SYNC_VERDICT_UNSPECIFIED: SyncVerdict
SYNC_VERDICT_WAITING_FOR_WORKER: SyncVerdict
SYNC_VERDICT_WILL_NOT_RESTART: SyncVerdict
SYNC_VERDICT_WORKER_DEAD: SyncVerdict

class BlockingDependency(_message.Message):
    __slots__ = ["dataset", "job", "synced_block"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    SYNCED_BLOCK_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    job: _common_pb2.Job
    synced_block: int
    def __init__(self, dataset: _Optional[str] = ..., synced_block: _Optional[int] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ...) -> None: ...

class CompareDatasetRequest(_message.Message):
    __slots__ = ["dataset"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    def __init__(self, dataset: _Optional[str] = ...) -> None: ...

class CompareDatasetResponse(_message.Message):
    __slots__ = ["disagree", "only_schema_differs", "placements", "summary", "unreachable"]
    DISAGREE_FIELD_NUMBER: _ClassVar[int]
    ONLY_SCHEMA_DIFFERS_FIELD_NUMBER: _ClassVar[int]
    PLACEMENTS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    disagree: bool
    only_schema_differs: bool
    placements: _containers.RepeatedCompositeFieldContainer[DatasetPlacement]
    summary: str
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    def __init__(self, placements: _Optional[_Iterable[_Union[DatasetPlacement, _Mapping]]] = ..., disagree: bool = ..., only_schema_differs: bool = ..., summary: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ...) -> None: ...

class Controller(_message.Message):
    __slots__ = ["breaker", "clock_offset", "error", "features", "live_workers", "name", "namespaces", "reachable", "since"]
    class FeaturesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bool
        def __init__(self, key: _Optional[str] = ..., value: bool = ...) -> None: ...
    BREAKER_FIELD_NUMBER: _ClassVar[int]
    CLOCK_OFFSET_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    LIVE_WORKERS_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REACHABLE_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    breaker: BreakerState
    clock_offset: _duration_pb2.Duration
    error: str
    features: _containers.ScalarMap[str, bool]
    live_workers: int
    name: str
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    reachable: bool
    since: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., reachable: bool = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., breaker: _Optional[_Union[BreakerState, str]] = ..., error: _Optional[str] = ..., features: _Optional[_Mapping[str, bool]] = ..., live_workers: _Optional[int] = ..., namespaces: _Optional[_Iterable[str]] = ..., clock_offset: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class DatasetHealth(_message.Message):
    __slots__ = ["actions", "controller", "dataset", "depth", "health", "in_use", "job", "manifest_hash", "message", "pending", "progress", "progress_age", "role", "root_cause", "sources", "trouble", "versions"]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    IN_USE_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_AGE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    ROOT_CAUSE_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    TROUBLE_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedCompositeFieldContainer[_common_pb2.Action]
    controller: str
    dataset: str
    depth: int
    health: Health
    in_use: bool
    job: _common_pb2.Job
    manifest_hash: str
    message: str
    pending: bool
    progress: _common_pb2.JobProgress
    progress_age: _duration_pb2.Duration
    role: ManifestRole
    root_cause: str
    sources: _containers.RepeatedScalarFieldContainer[str]
    trouble: bool
    versions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., dataset: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., versions: _Optional[_Iterable[str]] = ..., role: _Optional[_Union[ManifestRole, str]] = ..., health: _Optional[_Union[Health, str]] = ..., message: _Optional[str] = ..., in_use: bool = ..., trouble: bool = ..., root_cause: _Optional[str] = ..., actions: _Optional[_Iterable[_Union[_common_pb2.Action, _Mapping]]] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., progress: _Optional[_Union[_common_pb2.JobProgress, _Mapping]] = ..., progress_age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., pending: bool = ..., sources: _Optional[_Iterable[str]] = ..., depth: _Optional[int] = ...) -> None: ...

class DatasetPlacement(_message.Message):
    __slots__ = ["controller", "job", "latest", "latest_hash", "manifest_hash", "shortened", "synced_block", "tables"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIELD_NUMBER: _ClassVar[int]
    LATEST_HASH_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_FIELD_NUMBER: _ClassVar[int]
    SYNCED_BLOCK_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    controller: str
    job: _common_pb2.Job
    latest: str
    latest_hash: str
    manifest_hash: str
    shortened: bool
    synced_block: int
    tables: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., latest: _Optional[str] = ..., latest_hash: _Optional[str] = ..., synced_block: _Optional[int] = ..., tables: _Optional[_Iterable[str]] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., shortened: bool = ...) -> None: ...

class DiagnoseSyncRequest(_message.Message):
    __slots__ = ["controller", "dataset", "table_name"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    TABLE_NAME_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    table_name: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., table_name: _Optional[str] = ...) -> None: ...

class DiagnoseSyncResponse(_message.Message):
    __slots__ = ["actions", "advice", "attempts", "commands", "controller", "dependency", "job", "last_error", "last_error_at", "last_error_is_from_earlier_attempt", "lifetime_attempts", "manifest_hash", "next_retry_at", "progress", "root_cause", "start_problem", "taken_over_by", "verdict", "worker"]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCY_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_AT_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_IS_FROM_EARLIER_ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    LIFETIME_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    NEXT_RETRY_AT_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    ROOT_CAUSE_FIELD_NUMBER: _ClassVar[int]
    START_PROBLEM_FIELD_NUMBER: _ClassVar[int]
    TAKEN_OVER_BY_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedCompositeFieldContainer[_common_pb2.Action]
    advice: str
    attempts: int
    commands: _containers.RepeatedScalarFieldContainer[str]
    controller: str
    dependency: BlockingDependency
    job: _common_pb2.Job
    last_error: _common_pb2.JobError
    last_error_at: _timestamp_pb2.Timestamp
    last_error_is_from_earlier_attempt: bool
    lifetime_attempts: int
    manifest_hash: str
    next_retry_at: _timestamp_pb2.Timestamp
    progress: _common_pb2.JobProgress
    root_cause: RootCause
    start_problem: str
    taken_over_by: _common_pb2.Job
    verdict: SyncVerdict
    worker: Worker
    def __init__(self, controller: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., verdict: _Optional[_Union[SyncVerdict, str]] = ..., advice: _Optional[str] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., progress: _Optional[_Union[_common_pb2.JobProgress, _Mapping]] = ..., worker: _Optional[_Union[Worker, _Mapping]] = ..., last_error: _Optional[_Union[_common_pb2.JobError, _Mapping]] = ..., attempts: _Optional[int] = ..., dependency: _Optional[_Union[BlockingDependency, _Mapping]] = ..., taken_over_by: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., lifetime_attempts: _Optional[int] = ..., next_retry_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., commands: _Optional[_Iterable[str]] = ..., root_cause: _Optional[_Union[RootCause, _Mapping]] = ..., last_error_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_error_is_from_earlier_attempt: bool = ..., start_problem: _Optional[str] = ..., actions: _Optional[_Iterable[_Union[_common_pb2.Action, _Mapping]]] = ...) -> None: ...

class DrainWorkerRequest(_message.Message):
    __slots__ = ["controller", "force", "node_id", "worker_id"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    controller: str
    force: bool
    node_id: str
    worker_id: str
    def __init__(self, controller: _Optional[str] = ..., node_id: _Optional[str] = ..., worker_id: _Optional[str] = ..., force: bool = ...) -> None: ...

class DrainWorkerResponse(_message.Message):
    __slots__ = ["jobs"]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[DrainedJob]
    def __init__(self, jobs: _Optional[_Iterable[_Union[DrainedJob, _Mapping]]] = ...) -> None: ...

class DrainedJob(_message.Message):
    __slots__ = ["dataset", "job", "message", "node_id", "outcome"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    job: _common_pb2.JobRef
    message: str
    node_id: str
    outcome: DrainOutcome
    def __init__(self, job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., dataset: _Optional[str] = ..., outcome: _Optional[_Union[DrainOutcome, str]] = ..., node_id: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class GetWorkerRequest(_message.Message):
    __slots__ = ["controller", "node_id"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    controller: str
    node_id: str
    def __init__(self, controller: _Optional[str] = ..., node_id: _Optional[str] = ...) -> None: ...

class GetWorkerResponse(_message.Message):
    __slots__ = ["worker"]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    worker: Worker
    def __init__(self, worker: _Optional[_Union[Worker, _Mapping]] = ...) -> None: ...

class ListControllersRequest(_message.Message):
    __slots__ = ["page_size", "page_token"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListControllersResponse(_message.Message):
    __slots__ = ["controllers", "next_page_token", "unreachable"]
    CONTROLLERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    controllers: _containers.RepeatedCompositeFieldContainer[Controller]
    next_page_token: str
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    def __init__(self, controllers: _Optional[_Iterable[_Union[Controller, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ...) -> None: ...

class ListDatasetHealthRequest(_message.Message):
    __slots__ = ["controller", "dead_for", "max_age", "max_lag", "namespace", "page_size", "page_token", "wait", "wedged_for"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DEAD_FOR_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    MAX_LAG_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    WEDGED_FOR_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dead_for: _duration_pb2.Duration
    max_age: _duration_pb2.Duration
    max_lag: _duration_pb2.Duration
    namespace: str
    page_size: int
    page_token: str
    wait: _duration_pb2.Duration
    wedged_for: _duration_pb2.Duration
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., max_lag: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., max_age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., dead_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., wedged_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDatasetHealthResponse(_message.Message):
    __slots__ = ["datasets", "next_page_token", "unreachable"]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[DatasetHealth]
    next_page_token: str
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    def __init__(self, datasets: _Optional[_Iterable[_Union[DatasetHealth, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ...) -> None: ...

class ListSyncStatesRequest(_message.Message):
    __slots__ = ["controller", "max_age", "namespace", "page_size", "page_token", "wait"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    controller: str
    max_age: _duration_pb2.Duration
    namespace: str
    page_size: int
    page_token: str
    wait: _duration_pb2.Duration
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., max_age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ListSyncStatesResponse(_message.Message):
    __slots__ = ["next_page_token", "sync_states", "unreachable"]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    SYNC_STATES_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    next_page_token: str
    sync_states: _containers.RepeatedCompositeFieldContainer[SyncState]
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    def __init__(self, sync_states: _Optional[_Iterable[_Union[SyncState, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ...) -> None: ...

class ListWorkersRequest(_message.Message):
    __slots__ = ["controller", "page_size", "page_token"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    controller: str
    page_size: int
    page_token: str
    def __init__(self, controller: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListWorkersResponse(_message.Message):
    __slots__ = ["next_page_token", "unreachable", "workers"]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    next_page_token: str
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    workers: _containers.RepeatedCompositeFieldContainer[Worker]
    def __init__(self, workers: _Optional[_Iterable[_Union[Worker, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ...) -> None: ...

class RootCause(_message.Message):
    __slots__ = ["job", "path", "verdict"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    job: _common_pb2.Job
    path: _containers.RepeatedScalarFieldContainer[str]
    verdict: SyncVerdict
    def __init__(self, path: _Optional[_Iterable[str]] = ..., verdict: _Optional[_Union[SyncVerdict, str]] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ...) -> None: ...

class SyncState(_message.Message):
    __slots__ = ["action", "command", "controller", "dataset", "error", "health", "job", "manifest_hash", "progress", "trouble", "unversioned", "versions"]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    TROUBLE_FIELD_NUMBER: _ClassVar[int]
    UNVERSIONED_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    action: _common_pb2.Action
    command: str
    controller: str
    dataset: str
    error: _common_pb2.Unreachable
    health: SyncHealth
    job: _common_pb2.Job
    manifest_hash: str
    progress: _common_pb2.JobProgress
    trouble: bool
    unversioned: bool
    versions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., dataset: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., progress: _Optional[_Union[_common_pb2.JobProgress, _Mapping]] = ..., error: _Optional[_Union[_common_pb2.Unreachable, _Mapping]] = ..., versions: _Optional[_Iterable[str]] = ..., unversioned: bool = ..., health: _Optional[_Union[SyncHealth, str]] = ..., trouble: bool = ..., command: _Optional[str] = ..., action: _Optional[_Union[_common_pb2.Action, _Mapping]] = ...) -> None: ...

class WhoAmIRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class WhoAmIResponse(_message.Message):
    __slots__ = ["caller", "calls_per_second", "controllers", "expires_at", "max_calls", "max_streams", "namespaces", "role", "subject"]
    class NamespacesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Role
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Role, str]] = ...) -> None: ...
    CALLER_FIELD_NUMBER: _ClassVar[int]
    CALLS_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    CONTROLLERS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    MAX_CALLS_FIELD_NUMBER: _ClassVar[int]
    MAX_STREAMS_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    caller: str
    calls_per_second: int
    controllers: _containers.RepeatedScalarFieldContainer[str]
    expires_at: _timestamp_pb2.Timestamp
    max_calls: int
    max_streams: int
    namespaces: _containers.ScalarMap[str, Role]
    role: Role
    subject: str
    def __init__(self, caller: _Optional[str] = ..., role: _Optional[_Union[Role, str]] = ..., namespaces: _Optional[_Mapping[str, Role]] = ..., controllers: _Optional[_Iterable[str]] = ..., subject: _Optional[str] = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., max_calls: _Optional[int] = ..., max_streams: _Optional[int] = ..., calls_per_second: _Optional[int] = ...) -> None: ...

class Worker(_message.Message):
    __slots__ = ["controller", "created_at", "heartbeat_at", "info", "live", "node_id", "registered_at"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_AT_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    REGISTERED_AT_FIELD_NUMBER: _ClassVar[int]
    controller: str
    created_at: _timestamp_pb2.Timestamp
    heartbeat_at: _timestamp_pb2.Timestamp
    info: WorkerInfo
    live: bool
    node_id: str
    registered_at: _timestamp_pb2.Timestamp
    def __init__(self, controller: _Optional[str] = ..., node_id: _Optional[str] = ..., heartbeat_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., live: bool = ..., created_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., registered_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., info: _Optional[_Union[WorkerInfo, _Mapping]] = ...) -> None: ...

class WorkerInfo(_message.Message):
    __slots__ = ["build_date", "commit_sha", "commit_timestamp", "version"]
    BUILD_DATE_FIELD_NUMBER: _ClassVar[int]
    COMMIT_SHA_FIELD_NUMBER: _ClassVar[int]
    COMMIT_TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    build_date: str
    commit_sha: str
    commit_timestamp: str
    version: str
    def __init__(self, version: _Optional[str] = ..., commit_sha: _Optional[str] = ..., commit_timestamp: _Optional[str] = ..., build_date: _Optional[str] = ...) -> None: ...

class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class BreakerState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DrainOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Health(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ManifestRole(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class SyncHealth(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class SyncVerdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
