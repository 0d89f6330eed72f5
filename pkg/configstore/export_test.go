package configstore

// EntryFields is for the test that holds the schema to the normalizer.
var EntryFields = entryFields
