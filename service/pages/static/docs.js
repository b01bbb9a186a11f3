SwaggerUIBundle({ url: location.origin + "/openapi.yaml", dom_id: "#reference", validatorUrl: null });
