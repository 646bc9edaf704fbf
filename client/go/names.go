package ampgateway

// Names of datasets and references to their revisions, by the gateway's grammar.

import (
	"cmp"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

const (
	versionNumber = `(0|[1-9]\d*)`
	preRelease    = `(` + versionNumber + `|\d*[A-Za-z-][\dA-Za-z-]*)`
)

var (
	datasetPattern = regexp.MustCompile(`^[a-z\d_[:^ascii:]]+/[a-z_][a-z\d_[:^ascii:]]*$`)
	hashPattern    = regexp.MustCompile(`^[[:xdigit:]]{64}$`)
	versionPattern = regexp.MustCompile(`^` + versionNumber + `(\.` + versionNumber + `){2}` +
		`(-` + preRelease + `(\.` + preRelease + `)*)?(\+[\dA-Za-z-]+(\.[\dA-Za-z-]+)*)?$`)
)

func datasetName(state *v1.DatasetState) string { return state.GetNamespace() + "/" + state.GetName() }

func compareDatasets(a, b *v1.DatasetState) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Controller, b.Controller))
}

func checkDatasetName(name string) *Error {
	if datasetPattern.MatchString(name) {
		return nil
	}
	return clientError(codes.InvalidArgument, "INVALID_REQUEST", "invalid dataset %q: write namespace/name, in lower-case letters, digits and _", name)
}

// parseReference gives "latest" for no revision, and a hash in lower case.
func parseReference(reference string) (name, revision string, failure *Error) {
	name, revision, written := strings.Cut(reference, "@")
	switch {
	case !written:
		revision = "latest"
	case hashPattern.MatchString(revision):
		revision = strings.ToLower(revision)
	case revision != "latest" && revision != "dev" && !versionPattern.MatchString(revision):
		return "", "", clientError(codes.InvalidArgument, "INVALID_REQUEST", "invalid dataset %q: after the @, write a version such as 1.0.0, latest or a hash", reference)
	}
	return name, revision, checkDatasetName(name)
}
