from amp_gateway.v1 import common_pb2 as _common_pb2
from amp_gateway.v1 import job_service_pb2 as _job_service_pb2
from amp_gateway.v1 import options_pb2 as _options_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

BACKOFF_KIND_EXPONENTIAL: BackoffKind
BACKOFF_KIND_EXPONENTIAL_WITH_JITTER: BackoffKind
BACKOFF_KIND_FIXED: BackoffKind
BACKOFF_KIND_UNSPECIFIED: BackoffKind
DATASET_EVENT_KIND_LATEST_MOVED: DatasetEventKind
DATASET_EVENT_KIND_UNSPECIFIED: DatasetEventKind
DATASET_EVENT_KIND_VERSION_ADDED: DatasetEventKind
DATASET_EVENT_KIND_VERSION_MOVED: DatasetEventKind
DATASET_EVENT_KIND_VERSION_REMOVED: DatasetEventKind
DEPLOY_OUTCOME_ALREADY_RUNNING: DeployOutcome
DEPLOY_OUTCOME_CREATED: DeployOutcome
DEPLOY_OUTCOME_RESTARTED: DeployOutcome
DEPLOY_OUTCOME_UNSPECIFIED: DeployOutcome
DESCRIPTOR: _descriptor.FileDescriptor
LINEAGE_DIRECTION_BOTH: LineageDirection
LINEAGE_DIRECTION_DOWNSTREAM: LineageDirection
LINEAGE_DIRECTION_UNSPECIFIED: LineageDirection
LINEAGE_DIRECTION_UPSTREAM: LineageDirection
LINEAGE_NODE_STATUS_MISSING: LineageNodeStatus
LINEAGE_NODE_STATUS_OK: LineageNodeStatus
LINEAGE_NODE_STATUS_UNSPECIFIED: LineageNodeStatus
RETRY_MODE_BOUNDED: RetryMode
RETRY_MODE_NONE: RetryMode
RETRY_MODE_UNLESS_STOPPED: RetryMode
RETRY_MODE_UNSPECIFIED: RetryMode
SCHEMA_CHANGE_KIND_COLUMN_ADDED: SchemaChangeKind
SCHEMA_CHANGE_KIND_COLUMN_REMOVED: SchemaChangeKind
SCHEMA_CHANGE_KIND_COLUMN_RETYPED: SchemaChangeKind
SCHEMA_CHANGE_KIND_NULLABILITY_CHANGED: SchemaChangeKind
SCHEMA_CHANGE_KIND_TABLE_ADDED: SchemaChangeKind
SCHEMA_CHANGE_KIND_TABLE_REMOVED: SchemaChangeKind
SCHEMA_CHANGE_KIND_UNSPECIFIED: SchemaChangeKind

class AddTablesRequest(_message.Message):
    __slots__ = ["controller", "dataset", "dependencies", "force", "network", "new_version", "replace", "tables", "validate_only"]
    class DependenciesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class TablesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    NEW_VERSION_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    dependencies: _containers.ScalarMap[str, str]
    force: bool
    network: str
    new_version: str
    replace: bool
    tables: _containers.ScalarMap[str, str]
    validate_only: bool
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., new_version: _Optional[str] = ..., tables: _Optional[_Mapping[str, str]] = ..., dependencies: _Optional[_Mapping[str, str]] = ..., replace: bool = ..., network: _Optional[str] = ..., validate_only: bool = ..., force: bool = ...) -> None: ...

class AddTablesResponse(_message.Message):
    __slots__ = ["dataset", "impact"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    IMPACT_FIELD_NUMBER: _ClassVar[int]
    dataset: Dataset
    impact: _common_pb2.Impact
    def __init__(self, dataset: _Optional[_Union[Dataset, _Mapping]] = ..., impact: _Optional[_Union[_common_pb2.Impact, _Mapping]] = ...) -> None: ...

class AnalyzeSchemaRequest(_message.Message):
    __slots__ = ["controller", "dependencies", "functions_json", "tables"]
    class DependenciesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class TablesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dependencies: _containers.ScalarMap[str, str]
    functions_json: str
    tables: _containers.ScalarMap[str, str]
    def __init__(self, controller: _Optional[str] = ..., tables: _Optional[_Mapping[str, str]] = ..., dependencies: _Optional[_Mapping[str, str]] = ..., functions_json: _Optional[str] = ...) -> None: ...

class AnalyzeSchemaResponse(_message.Message):
    __slots__ = ["controller", "schemas"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    schemas: _containers.RepeatedCompositeFieldContainer[TableSchema]
    def __init__(self, controller: _Optional[str] = ..., schemas: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ...) -> None: ...

class Backoff(_message.Message):
    __slots__ = ["base_delay_secs", "kind", "max_delay_secs", "multiplier"]
    BASE_DELAY_SECS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MAX_DELAY_SECS_FIELD_NUMBER: _ClassVar[int]
    MULTIPLIER_FIELD_NUMBER: _ClassVar[int]
    base_delay_secs: int
    kind: BackoffKind
    max_delay_secs: int
    multiplier: float
    def __init__(self, kind: _Optional[_Union[BackoffKind, str]] = ..., base_delay_secs: _Optional[int] = ..., multiplier: _Optional[float] = ..., max_delay_secs: _Optional[int] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ["name", "nullable", "type", "type_json"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NULLABLE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    TYPE_JSON_FIELD_NUMBER: _ClassVar[int]
    name: str
    nullable: bool
    type: str
    type_json: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., type_json: _Optional[str] = ..., nullable: bool = ...) -> None: ...

class Dataset(_message.Message):
    __slots__ = ["controller", "finalized_blocks_only", "kind", "manifest_hash", "name", "namespace", "revision", "start_block", "tables", "tags"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    FINALIZED_BLOCKS_ONLY_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    START_BLOCK_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    finalized_blocks_only: bool
    kind: str
    manifest_hash: str
    name: str
    namespace: str
    revision: str
    start_block: int
    tables: _containers.RepeatedScalarFieldContainer[str]
    tags: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., revision: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., kind: _Optional[str] = ..., start_block: _Optional[int] = ..., finalized_blocks_only: bool = ..., tables: _Optional[_Iterable[str]] = ..., tags: _Optional[_Iterable[str]] = ...) -> None: ...

class DatasetChange(_message.Message):
    __slots__ = ["dataset", "deleted", "events", "shortened"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_FIELD_NUMBER: _ClassVar[int]
    dataset: DatasetState
    deleted: bool
    events: _containers.RepeatedCompositeFieldContainer[DatasetEvent]
    shortened: bool
    def __init__(self, dataset: _Optional[_Union[DatasetState, _Mapping]] = ..., events: _Optional[_Iterable[_Union[DatasetEvent, _Mapping]]] = ..., deleted: bool = ..., shortened: bool = ...) -> None: ...

class DatasetEvent(_message.Message):
    __slots__ = ["kind", "manifest_hash", "previous_manifest_hash", "previous_version", "schema_diff", "version"]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_VERSION_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_DIFF_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    kind: DatasetEventKind
    manifest_hash: str
    previous_manifest_hash: str
    previous_version: str
    schema_diff: SchemaDiff
    version: str
    def __init__(self, kind: _Optional[_Union[DatasetEventKind, str]] = ..., version: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., previous_version: _Optional[str] = ..., previous_manifest_hash: _Optional[str] = ..., schema_diff: _Optional[_Union[SchemaDiff, _Mapping]] = ...) -> None: ...

class DatasetState(_message.Message):
    __slots__ = ["controller", "latest", "latest_hash", "name", "namespace", "shortened", "versions"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIELD_NUMBER: _ClassVar[int]
    LATEST_HASH_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    latest: str
    latest_hash: str
    name: str
    namespace: str
    shortened: bool
    versions: _containers.RepeatedCompositeFieldContainer[DatasetVersion]
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., versions: _Optional[_Iterable[_Union[DatasetVersion, _Mapping]]] = ..., latest: _Optional[str] = ..., latest_hash: _Optional[str] = ..., shortened: bool = ...) -> None: ...

class DatasetSummary(_message.Message):
    __slots__ = ["controller", "highest_version", "name", "namespace", "shortened", "versions"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    HIGHEST_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    highest_version: str
    name: str
    namespace: str
    shortened: bool
    versions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., highest_version: _Optional[str] = ..., versions: _Optional[_Iterable[str]] = ..., shortened: bool = ...) -> None: ...

class DatasetVersion(_message.Message):
    __slots__ = ["created_at", "manifest_hash", "updated_at", "version"]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    created_at: _timestamp_pb2.Timestamp
    manifest_hash: str
    updated_at: _timestamp_pb2.Timestamp
    version: str
    def __init__(self, version: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., created_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., updated_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class DeleteDatasetRequest(_message.Message):
    __slots__ = ["controller", "dataset", "force", "validate_only"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    force: bool
    validate_only: bool
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., validate_only: bool = ..., force: bool = ...) -> None: ...

class DeleteDatasetResponse(_message.Message):
    __slots__ = ["impact"]
    IMPACT_FIELD_NUMBER: _ClassVar[int]
    impact: _common_pb2.Impact
    def __init__(self, impact: _Optional[_Union[_common_pb2.Impact, _Mapping]] = ...) -> None: ...

class DeleteDatasetVersionRequest(_message.Message):
    __slots__ = ["controller", "dataset", "force", "validate_only"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    force: bool
    validate_only: bool
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., validate_only: bool = ..., force: bool = ...) -> None: ...

class DeleteDatasetVersionResponse(_message.Message):
    __slots__ = ["impact"]
    IMPACT_FIELD_NUMBER: _ClassVar[int]
    impact: _common_pb2.Impact
    def __init__(self, impact: _Optional[_Union[_common_pb2.Impact, _Mapping]] = ...) -> None: ...

class DeployDatasetRequest(_message.Message):
    __slots__ = ["behind_head", "concurrency", "controller", "dataset", "end_block", "force", "latest", "provider", "retry_strategy", "take_over", "verify", "worker_id"]
    BEHIND_HEAD_FIELD_NUMBER: _ClassVar[int]
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    END_BLOCK_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    RETRY_STRATEGY_FIELD_NUMBER: _ClassVar[int]
    TAKE_OVER_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    behind_head: int
    concurrency: int
    controller: str
    dataset: str
    end_block: int
    force: bool
    latest: bool
    provider: str
    retry_strategy: RetryStrategy
    take_over: bool
    verify: str
    worker_id: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., end_block: _Optional[int] = ..., latest: bool = ..., behind_head: _Optional[int] = ..., concurrency: _Optional[int] = ..., worker_id: _Optional[str] = ..., verify: _Optional[str] = ..., retry_strategy: _Optional[_Union[RetryStrategy, _Mapping]] = ..., force: bool = ..., take_over: bool = ..., provider: _Optional[str] = ...) -> None: ...

class DeployDatasetResponse(_message.Message):
    __slots__ = ["job", "manifest_hash", "outcome", "resume_token", "sync_job", "warnings"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    SYNC_JOB_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    job: _common_pb2.JobRef
    manifest_hash: str
    outcome: DeployOutcome
    resume_token: str
    sync_job: _common_pb2.JobRef
    warnings: _containers.RepeatedCompositeFieldContainer[_common_pb2.Warning]
    def __init__(self, outcome: _Optional[_Union[DeployOutcome, str]] = ..., job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., sync_job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., manifest_hash: _Optional[str] = ..., resume_token: _Optional[str] = ..., warnings: _Optional[_Iterable[_Union[_common_pb2.Warning, _Mapping]]] = ...) -> None: ...

class DescribeDatasetRequest(_message.Message):
    __slots__ = ["controller", "dataset"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ...) -> None: ...

class DescribeDatasetResponse(_message.Message):
    __slots__ = ["controller", "dependencies", "kind", "manifest_hash", "tables"]
    class DependenciesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dependencies: _containers.ScalarMap[str, str]
    kind: str
    manifest_hash: str
    tables: _containers.RepeatedCompositeFieldContainer[TableSchema]
    def __init__(self, controller: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., kind: _Optional[str] = ..., tables: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ..., dependencies: _Optional[_Mapping[str, str]] = ...) -> None: ...

class GetDatasetLineageRequest(_message.Message):
    __slots__ = ["controller", "dataset", "direction", "max_depth", "max_nodes"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    MAX_DEPTH_FIELD_NUMBER: _ClassVar[int]
    MAX_NODES_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    direction: LineageDirection
    max_depth: int
    max_nodes: int
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., direction: _Optional[_Union[LineageDirection, str]] = ..., max_depth: _Optional[int] = ..., max_nodes: _Optional[int] = ...) -> None: ...

class GetDatasetLineageResponse(_message.Message):
    __slots__ = ["anchor", "controller", "cycles", "depth", "edges", "nodes", "truncated"]
    ANCHOR_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    CYCLES_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    anchor: str
    controller: str
    cycles: _containers.RepeatedScalarFieldContainer[str]
    depth: int
    edges: _containers.RepeatedCompositeFieldContainer[LineageEdge]
    nodes: _containers.RepeatedCompositeFieldContainer[LineageNode]
    truncated: bool
    def __init__(self, controller: _Optional[str] = ..., anchor: _Optional[str] = ..., nodes: _Optional[_Iterable[_Union[LineageNode, _Mapping]]] = ..., edges: _Optional[_Iterable[_Union[LineageEdge, _Mapping]]] = ..., depth: _Optional[int] = ..., truncated: bool = ..., cycles: _Optional[_Iterable[str]] = ...) -> None: ...

class GetDatasetManifestRequest(_message.Message):
    __slots__ = ["controller", "dataset"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ...) -> None: ...

class GetDatasetManifestResponse(_message.Message):
    __slots__ = ["controller", "manifest_hash", "manifest_json"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_JSON_FIELD_NUMBER: _ClassVar[int]
    controller: str
    manifest_hash: str
    manifest_json: str
    def __init__(self, controller: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., manifest_json: _Optional[str] = ...) -> None: ...

class GetDatasetRequest(_message.Message):
    __slots__ = ["controller", "dataset"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ...) -> None: ...

class GetDatasetResponse(_message.Message):
    __slots__ = ["dataset"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    dataset: Dataset
    def __init__(self, dataset: _Optional[_Union[Dataset, _Mapping]] = ...) -> None: ...

class GetDatasetStatsRequest(_message.Message):
    __slots__ = ["controller", "dataset"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ...) -> None: ...

class GetDatasetStatsResponse(_message.Message):
    __slots__ = ["job", "job_status", "job_status_text", "tables"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    JOB_STATUS_FIELD_NUMBER: _ClassVar[int]
    JOB_STATUS_TEXT_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    job: _common_pb2.JobRef
    job_status: _common_pb2.JobStatus
    job_status_text: str
    tables: _containers.RepeatedCompositeFieldContainer[TableStats]
    def __init__(self, job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., job_status: _Optional[_Union[_common_pb2.JobStatus, str]] = ..., job_status_text: _Optional[str] = ..., tables: _Optional[_Iterable[_Union[TableStats, _Mapping]]] = ...) -> None: ...

class KnownDatasets(_message.Message):
    __slots__ = ["controller", "datasets"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    datasets: _containers.RepeatedCompositeFieldContainer[DatasetState]
    def __init__(self, controller: _Optional[str] = ..., datasets: _Optional[_Iterable[_Union[DatasetState, _Mapping]]] = ...) -> None: ...

class LineageEdge(_message.Message):
    __slots__ = ["alias", "resolved_source", "source", "target"]
    ALIAS_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_SOURCE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    alias: str
    resolved_source: str
    source: str
    target: str
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., alias: _Optional[str] = ..., resolved_source: _Optional[str] = ...) -> None: ...

class LineageNode(_message.Message):
    __slots__ = ["dataset", "depth", "kind", "resolved_hash", "status", "status_text"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_HASH_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    STATUS_TEXT_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    depth: int
    kind: str
    resolved_hash: str
    status: LineageNodeStatus
    status_text: str
    def __init__(self, dataset: _Optional[str] = ..., kind: _Optional[str] = ..., status: _Optional[_Union[LineageNodeStatus, str]] = ..., status_text: _Optional[str] = ..., resolved_hash: _Optional[str] = ..., depth: _Optional[int] = ...) -> None: ...

class ListDatasetJobsRequest(_message.Message):
    __slots__ = ["controller", "dataset", "page_size", "page_token"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    page_size: int
    page_token: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDatasetJobsResponse(_message.Message):
    __slots__ = ["jobs", "next_page_token", "unreachable"]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[_common_pb2.Job]
    next_page_token: str
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    def __init__(self, jobs: _Optional[_Iterable[_Union[_common_pb2.Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ...) -> None: ...

class ListDatasetVersionsRequest(_message.Message):
    __slots__ = ["controller", "dataset", "page_size", "page_token"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    page_size: int
    page_token: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDatasetVersionsResponse(_message.Message):
    __slots__ = ["controller", "dev_hash", "latest", "latest_hash", "name", "namespace", "next_page_token", "unreachable", "versions"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DEV_HASH_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIELD_NUMBER: _ClassVar[int]
    LATEST_HASH_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dev_hash: str
    latest: str
    latest_hash: str
    name: str
    namespace: str
    next_page_token: str
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    versions: _containers.RepeatedCompositeFieldContainer[DatasetVersion]
    def __init__(self, versions: _Optional[_Iterable[_Union[DatasetVersion, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ..., controller: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., latest: _Optional[str] = ..., latest_hash: _Optional[str] = ..., dev_hash: _Optional[str] = ...) -> None: ...

class ListDatasetsRequest(_message.Message):
    __slots__ = ["controller", "namespace", "page_size", "page_token"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    controller: str
    namespace: str
    page_size: int
    page_token: str
    def __init__(self, controller: _Optional[str] = ..., namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDatasetsResponse(_message.Message):
    __slots__ = ["datasets", "next_page_token", "unreachable"]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[DatasetSummary]
    next_page_token: str
    unreachable: _containers.RepeatedCompositeFieldContainer[_common_pb2.Unreachable]
    def __init__(self, datasets: _Optional[_Iterable[_Union[DatasetSummary, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[_Union[_common_pb2.Unreachable, _Mapping]]] = ...) -> None: ...

class RegisterDatasetRequest(_message.Message):
    __slots__ = ["controller", "dataset", "force", "manifest_hash", "manifest_json", "replace", "validate_only"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_HASH_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_JSON_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    force: bool
    manifest_hash: str
    manifest_json: str
    replace: bool
    validate_only: bool
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., manifest_json: _Optional[str] = ..., manifest_hash: _Optional[str] = ..., replace: bool = ..., validate_only: bool = ..., force: bool = ...) -> None: ...

class RegisterDatasetResponse(_message.Message):
    __slots__ = ["dataset", "impact"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    IMPACT_FIELD_NUMBER: _ClassVar[int]
    dataset: Dataset
    impact: _common_pb2.Impact
    def __init__(self, dataset: _Optional[_Union[Dataset, _Mapping]] = ..., impact: _Optional[_Union[_common_pb2.Impact, _Mapping]] = ...) -> None: ...

class RegisterDerivedDatasetRequest(_message.Message):
    __slots__ = ["controller", "dataset", "dependencies", "force", "functions_json", "network", "replace", "table_options_json", "tables", "validate_only"]
    class DependenciesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class TablesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    TABLE_OPTIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    dependencies: _containers.ScalarMap[str, str]
    force: bool
    functions_json: str
    network: str
    replace: bool
    table_options_json: str
    tables: _containers.ScalarMap[str, str]
    validate_only: bool
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., tables: _Optional[_Mapping[str, str]] = ..., dependencies: _Optional[_Mapping[str, str]] = ..., functions_json: _Optional[str] = ..., replace: bool = ..., network: _Optional[str] = ..., validate_only: bool = ..., force: bool = ..., table_options_json: _Optional[str] = ...) -> None: ...

class RegisterDerivedDatasetResponse(_message.Message):
    __slots__ = ["dataset", "impact"]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    IMPACT_FIELD_NUMBER: _ClassVar[int]
    dataset: Dataset
    impact: _common_pb2.Impact
    def __init__(self, dataset: _Optional[_Union[Dataset, _Mapping]] = ..., impact: _Optional[_Union[_common_pb2.Impact, _Mapping]] = ...) -> None: ...

class RestoreDatasetRequest(_message.Message):
    __slots__ = ["controller", "dataset"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ...) -> None: ...

class RestoreDatasetResponse(_message.Message):
    __slots__ = ["controller", "tables", "total_files"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FILES_FIELD_NUMBER: _ClassVar[int]
    controller: str
    tables: _containers.RepeatedCompositeFieldContainer[RestoredTable]
    total_files: int
    def __init__(self, controller: _Optional[str] = ..., tables: _Optional[_Iterable[_Union[RestoredTable, _Mapping]]] = ..., total_files: _Optional[int] = ...) -> None: ...

class RestoreTableRequest(_message.Message):
    __slots__ = ["controller", "dataset", "location_id", "table_name"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    LOCATION_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_NAME_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    location_id: int
    table_name: str
    def __init__(self, dataset: _Optional[str] = ..., controller: _Optional[str] = ..., table_name: _Optional[str] = ..., location_id: _Optional[int] = ...) -> None: ...

class RestoreTableResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class RestoredTable(_message.Message):
    __slots__ = ["location_id", "table_name", "url"]
    LOCATION_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_NAME_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    location_id: int
    table_name: str
    url: str
    def __init__(self, table_name: _Optional[str] = ..., location_id: _Optional[int] = ..., url: _Optional[str] = ...) -> None: ...

class RetryStrategy(_message.Message):
    __slots__ = ["backoff", "max_attempts", "strategy"]
    BACKOFF_FIELD_NUMBER: _ClassVar[int]
    MAX_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    backoff: Backoff
    max_attempts: int
    strategy: RetryMode
    def __init__(self, strategy: _Optional[_Union[RetryMode, str]] = ..., max_attempts: _Optional[int] = ..., backoff: _Optional[_Union[Backoff, _Mapping]] = ...) -> None: ...

class SchemaChange(_message.Message):
    __slots__ = ["after", "before", "breaking", "column", "kind", "table"]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    BREAKING_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    after: Column
    before: Column
    breaking: bool
    column: str
    kind: SchemaChangeKind
    table: str
    def __init__(self, kind: _Optional[_Union[SchemaChangeKind, str]] = ..., table: _Optional[str] = ..., column: _Optional[str] = ..., before: _Optional[_Union[Column, _Mapping]] = ..., after: _Optional[_Union[Column, _Mapping]] = ..., breaking: bool = ...) -> None: ...

class SchemaDiff(_message.Message):
    __slots__ = ["breaking", "changes", "error", "shortened"]
    BREAKING_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_FIELD_NUMBER: _ClassVar[int]
    breaking: bool
    changes: _containers.RepeatedCompositeFieldContainer[SchemaChange]
    error: str
    shortened: bool
    def __init__(self, changes: _Optional[_Iterable[_Union[SchemaChange, _Mapping]]] = ..., breaking: bool = ..., error: _Optional[str] = ..., shortened: bool = ...) -> None: ...

class TableSchema(_message.Message):
    __slots__ = ["columns", "name", "network", "schema_json", "sql"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    SQL_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    name: str
    network: str
    schema_json: str
    sql: str
    def __init__(self, name: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., schema_json: _Optional[str] = ..., sql: _Optional[str] = ..., network: _Optional[str] = ...) -> None: ...

class TableStats(_message.Message):
    __slots__ = ["data_lag", "data_synced_through", "min_timestamp", "name", "row_count", "synced_ranges"]
    DATA_LAG_FIELD_NUMBER: _ClassVar[int]
    DATA_SYNCED_THROUGH_FIELD_NUMBER: _ClassVar[int]
    MIN_TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    SYNCED_RANGES_FIELD_NUMBER: _ClassVar[int]
    data_lag: _duration_pb2.Duration
    data_synced_through: _timestamp_pb2.Timestamp
    min_timestamp: _timestamp_pb2.Timestamp
    name: str
    row_count: int
    synced_ranges: _containers.RepeatedCompositeFieldContainer[_common_pb2.BlockRange]
    def __init__(self, name: _Optional[str] = ..., synced_ranges: _Optional[_Iterable[_Union[_common_pb2.BlockRange, _Mapping]]] = ..., data_synced_through: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., data_lag: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., row_count: _Optional[int] = ..., min_timestamp: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class WaitSyncRequest(_message.Message):
    __slots__ = ["controller", "dataset", "max_failures", "network", "resume_token", "stall_timeout", "sync_job", "tables", "until_block", "until_completed", "until_lag", "wait_for_job"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    MAX_FAILURES_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    STALL_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    SYNC_JOB_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    UNTIL_BLOCK_FIELD_NUMBER: _ClassVar[int]
    UNTIL_COMPLETED_FIELD_NUMBER: _ClassVar[int]
    UNTIL_LAG_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_JOB_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    max_failures: int
    network: str
    resume_token: str
    stall_timeout: _duration_pb2.Duration
    sync_job: _common_pb2.JobRef
    tables: _containers.RepeatedScalarFieldContainer[str]
    until_block: int
    until_completed: bool
    until_lag: _duration_pb2.Duration
    wait_for_job: bool
    def __init__(self, dataset: _Optional[str] = ..., sync_job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., controller: _Optional[str] = ..., until_block: _Optional[int] = ..., until_lag: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., until_completed: bool = ..., tables: _Optional[_Iterable[str]] = ..., network: _Optional[str] = ..., wait_for_job: bool = ..., max_failures: _Optional[int] = ..., stall_timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class WaitSyncResponse(_message.Message):
    __slots__ = ["controller", "dataset", "job", "progress"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    job: _common_pb2.Job
    progress: _common_pb2.JobProgress
    def __init__(self, controller: _Optional[str] = ..., dataset: _Optional[str] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., progress: _Optional[_Union[_common_pb2.JobProgress, _Mapping]] = ...) -> None: ...

class WatchDatasetsRequest(_message.Message):
    __slots__ = ["controllers", "datasets", "known", "namespace"]
    CONTROLLERS_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    controllers: _containers.RepeatedScalarFieldContainer[str]
    datasets: _containers.RepeatedScalarFieldContainer[str]
    known: _containers.RepeatedCompositeFieldContainer[KnownDatasets]
    namespace: str
    def __init__(self, controllers: _Optional[_Iterable[str]] = ..., namespace: _Optional[str] = ..., datasets: _Optional[_Iterable[str]] = ..., known: _Optional[_Iterable[_Union[KnownDatasets, _Mapping]]] = ...) -> None: ...

class WatchDatasetsResponse(_message.Message):
    __slots__ = ["changes", "controllers"]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    CONTROLLERS_FIELD_NUMBER: _ClassVar[int]
    changes: _containers.RepeatedCompositeFieldContainer[DatasetChange]
    controllers: _containers.RepeatedCompositeFieldContainer[_job_service_pb2.ControllerWatchState]
    def __init__(self, changes: _Optional[_Iterable[_Union[DatasetChange, _Mapping]]] = ..., controllers: _Optional[_Iterable[_Union[_job_service_pb2.ControllerWatchState, _Mapping]]] = ...) -> None: ...

class WatchSyncRequest(_message.Message):
    __slots__ = ["controller", "dataset", "max_failures", "network", "resume_token", "stall_timeout", "sync_job", "tables", "until_block", "until_completed", "until_lag", "wait_for_job"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    MAX_FAILURES_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    STALL_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    SYNC_JOB_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    UNTIL_BLOCK_FIELD_NUMBER: _ClassVar[int]
    UNTIL_COMPLETED_FIELD_NUMBER: _ClassVar[int]
    UNTIL_LAG_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_JOB_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    max_failures: int
    network: str
    resume_token: str
    stall_timeout: _duration_pb2.Duration
    sync_job: _common_pb2.JobRef
    tables: _containers.RepeatedScalarFieldContainer[str]
    until_block: int
    until_completed: bool
    until_lag: _duration_pb2.Duration
    wait_for_job: bool
    def __init__(self, dataset: _Optional[str] = ..., sync_job: _Optional[_Union[_common_pb2.JobRef, _Mapping]] = ..., controller: _Optional[str] = ..., until_block: _Optional[int] = ..., until_lag: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., until_completed: bool = ..., tables: _Optional[_Iterable[str]] = ..., network: _Optional[str] = ..., wait_for_job: bool = ..., max_failures: _Optional[int] = ..., stall_timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class WatchSyncResponse(_message.Message):
    __slots__ = ["controller", "dataset", "dead_worker", "events", "job", "outage", "progress", "reached", "resume_token"]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    DEAD_WORKER_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    OUTAGE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    REACHED_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    controller: str
    dataset: str
    dead_worker: _common_pb2.DeadWorker
    events: _containers.RepeatedCompositeFieldContainer[_common_pb2.JobEvent]
    job: _common_pb2.Job
    outage: _common_pb2.ControllerOutage
    progress: _common_pb2.JobProgress
    reached: bool
    resume_token: str
    def __init__(self, controller: _Optional[str] = ..., dataset: _Optional[str] = ..., job: _Optional[_Union[_common_pb2.Job, _Mapping]] = ..., progress: _Optional[_Union[_common_pb2.JobProgress, _Mapping]] = ..., events: _Optional[_Iterable[_Union[_common_pb2.JobEvent, _Mapping]]] = ..., reached: bool = ..., outage: _Optional[_Union[_common_pb2.ControllerOutage, _Mapping]] = ..., resume_token: _Optional[str] = ..., dead_worker: _Optional[_Union[_common_pb2.DeadWorker, _Mapping]] = ...) -> None: ...

class LineageDirection(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class LineageNodeStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class RetryMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class BackoffKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DeployOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class SchemaChangeKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DatasetEventKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
