/** Says whether Hadoop loads a queue file, and where it then places applications. */
package allot.hadoop.files;
