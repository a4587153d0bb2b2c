SELECT base_model_id, params, meta FROM model WHERE id = $1
