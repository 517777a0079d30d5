// Package hadoop compares allot with Hadoop's capacity and fair schedulers. Its tests
// need the build tag hadoop, Java 17 and Maven; docs/from-yarn.md and docs/importing.md describe the method.
package hadoop
