/**
 * Chooses, records and deletes an application's state. It needs Flink's file systems, and no running cluster.
 * docs/state.md has the rules.
 */
package org.offergate.flink.state;
