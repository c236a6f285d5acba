/* The data files that a model names, such as a layer's matrix.
 *
 * Starting a model never reads a file. Whoever reads the model from a path first copies the text of
 * each file into its `files`, by the path as it is written there. The world keeps those texts in a
 * resource of their own, so that the outline stays quick to parse. */
#ifndef TWI_MODEL_FILES_H
#define TWI_MODEL_FILES_H

#include "model/model.h"

/* Adds to the model's `files` those that it names and lacks. Paths start from the folder of
 * `model_path`, which need not exist. A failure's path leads into the model. */
tw_status twi_inline_files(json_t *model, const char *model_path);

/* Writes a model file as JSON that has all its files in it, to be sent elsewhere. */
tw_status twi_put_whole_model(twi_writer *writer, const void *bytes, size_t size, const char *path);

/* The text of the file that the member `file` of `part` names. `files` may be NULL. */
tw_status twi_model_file_text(const json_t *files, const json_t *part, const char **path,
                              const char **text, size_t *size);

/* Checks a model's `files`, which may be NULL, and keeps them in the world. */
tw_status twi_store_files(tw_world *world, const json_t *files);

/* Writes the member `files`, if the world has any. */
void twi_put_files(twi_writer *writer, const tw_world *world);

/* Appends a regular file of at most TW_MAX_JSON_SIZE bytes. */
tw_status twi_read_small_file(const char *path, tw_bytes *bytes);

#endif
