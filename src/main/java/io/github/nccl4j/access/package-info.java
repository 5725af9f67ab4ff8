/** Lets one package of this module reach what an exported class of another keeps private. */
@NullMarked
package io.github.nccl4j.access;

import org.jspecify.annotations.NullMarked;
