/**
 * The one path of every call, group and composed operation: validate, number, order, submit. It knows engines only
 * as a {@code Backend}.
 */
@NullMarked
package io.github.nccl4j.dispatch;

import org.jspecify.annotations.NullMarked;
