/** Makes ranks: chooses their memory and engine, and starts that engine over a mesh. */
@NullMarked
package io.github.nccl4j.setup;

import org.jspecify.annotations.NullMarked;
