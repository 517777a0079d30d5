// Package hadoop compares allot with Hadoop's capacity and fair schedulers. Its tests
// need the build tag hadoop, Java 17 and Maven.
//
// A seed gives a tree of queues, 3 to 16 nodes in each partition, and up to four users' apps, which all
// ask at once. Hadoop gets the XML, and allot its import. Both place until nothing more fits, and their
// shares, limits and holdings are compared. A holding may differ by one container for each user.
// Limits depend on what users hold, so allot is brought to Hadoop's holdings before they are read.
// Containers never end. Preemption, lending, locality and reloads are not compared.
//
// Any other difference fails the test, unless one of these departures explains that very value:
//
//   - soft percentage: in YARN a user above minimum-user-limit-percent waits even beside idle nodes.
//     In allot the percentage binds only while another user could use the room.
//   - dominant share: YARN's limit is a vector, whose second share may stop a user. allot's is one share.
//   - dominant rounding: YARN rounds each resource up by its own step, which makes 10% of four GPUs 25%.
//     allot rounds in the resource with the most steps.
//   - dominant reach: YARN's master limit follows what others leave of each resource, and allot's the largest share.
//   - each resource: YARN's headroom is the lesser of whole vectors, so it can exceed what is free.
//     allot takes the least of each resource.
//   - vcores count: YARN's default calculator gives a node more vcores than it has.
//   - passed over: YARN withholds what a queue cannot use under its maximum from the queues behind it.
//   - packing, reserved room: YARN fills the node that reports next, and may reserve every node.
//     In allot a request chooses its node, and reserves on at most reserved_nodes.
//   - min within max: in YARN a guarantee above the maximum counts in full, and in allot up to the max.
//   - min not scaled: the capacity scheduler scales down amounts that exceed the cluster, and allot does not.
//   - one weight: YARN shares a label's spare room by that label's capacities. In allot a queue has one weight.
//   - max not imported: allot cannot express a percentage of the cluster below an ancestor's amount.
//   - float32: YARN's fractions are 32-bit floats, which can move a limit by a step. allot's are exact.
//   - zero weight: YARN's drf divides by a weight of 0. In allot such a queue comes last, unless it is needy.
//
// docs/migrating.md has the differences that a user is likely to meet.
package hadoop
