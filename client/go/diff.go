package ampgateway

// What differs between two states of a dataset, by the gateway's own rules.

import (
	"maps"
	"regexp"
	"slices"
	"time"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// A nested field's dict_id only numbers a dictionary, and is no part of its type.
var dictionaryID = regexp.MustCompile(`"dict_id":[^,}]*`)

// pairByName visits the names in order. The side that lacks a name is nil.
func pairByName[T any](before, after []*T, nameOf func(*T) string, visit func(name string, was, is *T)) {
	pairs := map[string][2]*T{}
	for side, items := range [2][]*T{before, after} {
		for _, item := range items {
			pair := pairs[nameOf(item)]
			pair[side] = item
			pairs[nameOf(item)] = pair
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		visit(name, pairs[name][0], pairs[name][1])
	}
}

// A state with no versions, or a nil before, is a dataset that is not in the catalog.
func diffDatasets(before, after *v1.DatasetState) *v1.DatasetChange {
	change := &v1.DatasetChange{Dataset: after, Deleted: len(after.Versions) == 0}
	pairByName(before.GetVersions(), after.Versions, (*v1.DatasetVersion).GetVersion, func(version string, was, is *v1.DatasetVersion) {
		event := &v1.DatasetEvent{Version: version, ManifestHash: is.GetManifestHash(), PreviousManifestHash: was.GetManifestHash()}
		switch {
		case was == nil:
			event.Kind = v1.DatasetEventKind_DATASET_EVENT_KIND_VERSION_ADDED
		case is == nil:
			event.Kind = v1.DatasetEventKind_DATASET_EVENT_KIND_VERSION_REMOVED
		case was.ManifestHash != is.ManifestHash:
			event.Kind = v1.DatasetEventKind_DATASET_EVENT_KIND_VERSION_MOVED
		default:
			return
		}
		change.Events = append(change.Events, event)
	})
	if change.Deleted {
		change.Dataset = before
	} else if before.GetLatest() != after.Latest || before.GetLatestHash() != after.LatestHash {
		change.Events = append(change.Events, &v1.DatasetEvent{
			Kind:                 v1.DatasetEventKind_DATASET_EVENT_KIND_LATEST_MOVED,
			Version:              after.Latest,
			ManifestHash:         after.LatestHash,
			PreviousVersion:      before.GetLatest(),
			PreviousManifestHash: before.GetLatestHash(),
		})
	}
	return change
}

func lastUpdate(state *v1.DatasetState) (last time.Time) {
	for _, version := range state.Versions {
		if updated := version.UpdatedAt.AsTime(); updated.After(last) {
			last = updated
		}
	}
	return last
}

// mayBeOlder reports whether state lacks something of known, and has nothing newer. So does a deletion.
func mayBeOlder(state, known *v1.DatasetState) bool {
	if order := lastUpdate(state).Compare(lastUpdate(known)); order != 0 {
		return order < 0
	}
	// Amp moves `latest` just after it writes the version, so the past may differ in that alone.
	latestIsHighest := len(known.Versions) > 0 && known.Latest == known.Versions[0].Version
	return len(state.Versions) < len(known.Versions) || latestIsHighest && state.LatestHash != known.LatestHash
}

func diffSchemas(before, after []*v1.TableSchema) *v1.SchemaDiff {
	diff := &v1.SchemaDiff{}
	pairByName(before, after, (*v1.TableSchema).GetName, func(table string, was, is *v1.TableSchema) {
		switch {
		case was == nil:
			diff.Changes = append(diff.Changes, &v1.SchemaChange{Kind: v1.SchemaChangeKind_SCHEMA_CHANGE_KIND_TABLE_ADDED, Table: table})
		case is == nil:
			diff.Changes = append(diff.Changes, &v1.SchemaChange{Kind: v1.SchemaChangeKind_SCHEMA_CHANGE_KIND_TABLE_REMOVED, Table: table, Breaking: true})
		default:
			diff.Changes = append(diff.Changes, diffColumns(was, is)...)
		}
	})
	diff.Breaking = slices.ContainsFunc(diff.Changes, (*v1.SchemaChange).GetBreaking)
	return diff
}

func diffColumns(before, after *v1.TableSchema) (changes []*v1.SchemaChange) {
	pairByName(before.Columns, after.Columns, (*v1.Column).GetName, func(column string, was, is *v1.Column) {
		change := &v1.SchemaChange{Table: after.Name, Column: column, Before: was, After: is}
		switch {
		case was == nil:
			change.Kind = v1.SchemaChangeKind_SCHEMA_CHANGE_KIND_COLUMN_ADDED
		case is == nil:
			change.Kind, change.Breaking = v1.SchemaChangeKind_SCHEMA_CHANGE_KIND_COLUMN_REMOVED, true
		case dictionaryID.ReplaceAllString(was.TypeJson, "") != dictionaryID.ReplaceAllString(is.TypeJson, ""):
			change.Kind, change.Breaking = v1.SchemaChangeKind_SCHEMA_CHANGE_KIND_COLUMN_RETYPED, true
		case was.Nullable != is.Nullable:
			change.Kind, change.Breaking = v1.SchemaChangeKind_SCHEMA_CHANGE_KIND_NULLABILITY_CHANGED, is.Nullable
		default:
			return
		}
		changes = append(changes, change)
	})
	return changes
}
